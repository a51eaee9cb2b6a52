"""mlr3's trained learners: plain, tuned, or at the end of a chain of pipeline operators."""

from collections.abc import Callable
from dataclasses import replace

from endopy.models.design import Design, restate
from endopy.models.nodes import ModelError
from endopy.models.plain import PlainForest
from endopy.models.r import from_value, with_classes
from endopy.models.recipe import centre, impute, scale
from endopy.rformat.names import syntactic_name
from endopy.rformat.value import RValue

# These drop columns, or act only in fitting.
_HARMLESS = (
    "RemoveConstants",
    "Select",
    "Filter",
    "NOP",
    "ClassBalancing",
    "ClassWeights",
    "Subsample",
    "Smote",
)


def from_r(learner: RValue) -> PlainForest:
    """Read an object of class Learner."""
    state = learner.part("state")
    if not state.part("model"):
        raise ModelError(
            "This mlr3 learner holds no model. Save it after $train(), or with store_models=TRUE."
        )
    if "AutoTuner" in learner.strings("class"):
        return from_value(state["model"]["learner"])
    features = state.part("feature_names").texts()
    columns = (state.part("data_prototype") or state.part("task_prototype")).named()
    design = Design(features)
    classes: list[str] = []
    for name, column in columns.items():
        if name not in features:
            classes = column.strings("levels")
        elif levels := column.strings("levels"):
            design.declare_factor(name, levels)
    forest = _engine(_through_graph(learner, design) if "GraphLearner" in learner.strings("class") else state)
    forest = replace(forest, name=f"mlr3's {forest.name}", types=(*forest.types, "mlr3"))
    return restate(with_classes(forest, tuple(classes), reverse=True) if classes else forest, design)


def _engine(state: RValue) -> PlainForest:
    """Some learners keep their model in a plain list, and XGBoost's in an attribute of its first element."""
    model = state["model"]
    if model.kind == "list" and not model.strings("class"):
        model = model.part("model") or model.at(0).attribute("model") or model
    return from_value(model)


def _through_graph(learner: RValue, design: Design) -> RValue:
    """Describe a graph's operators to `design`, and give the state of the learner at its end."""
    graph = learner.part(".__enclos_env__", "private", ".graph")
    name = "learner"
    for name, state in learner["state"]["model"].named().items():
        kind = graph["pipeops"][name].attribute("class").text().removeprefix("PipeOp")
        if kind == "Learner" and name == list(graph["pipeops"].named())[-1]:
            return state
        if kind in _OPERATORS:
            _OPERATORS[kind](design, state)
        elif kind not in _HARMLESS:
            break
    raise ModelError(
        f"The graph's operator {name!r} cannot be undone, so rules could not be stated in your columns. "
        "Save its base_learner(), and pass the table that this learner was given."
    )


def _scale(design: Design, state: RValue) -> None:
    centre(design, state.part("center"))
    scale(design, state.part("scale"))


def _encode(design: Design, state: RValue) -> None:
    for name, contrasts in state.part("contrasts").named().items():
        if rows := contrasts.attribute("dimnames"):
            design.relabel(name, lambda label: label, rows.at(0).texts())
        columns = contrasts.matrix_columns(len(design.levels(name)))
        design.encode(
            name, {syntactic_name(f"{name}.{suffix}"): values for suffix, values in columns.items()}
        )


def _impute(design: Design, state: RValue) -> None:
    values = state.part("model")
    if any(len(own.labels()) > 1 for own in values.elements()):
        raise ModelError("The graph imputes one of several modes at random. Impute a constant instead.")
    impute(design, values)


_OPERATORS: dict[str, Callable[[Design, RValue], None]] = {
    "Scale": _scale,
    "Encode": _encode,
    **{f"Impute{kind}": _impute for kind in ("Mean", "Median", "Mode", "Constant", "OOR")},
}
