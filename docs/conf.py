"""The site is built from the project's root, so that it takes in the vignettes: sphinx-build -c docs . site"""

project = "endopy"
root_doc = "docs/index"
include_patterns = ["docs/*.md", "docs/guide/*.md", "vignettes/*.md"]
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = project
html_show_copyright = False

myst_heading_anchors = 3
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 300
nb_output_stderr = "remove"

autodoc_default_options = {"members": True, "member-order": "bysource"}
# scikit-learn adds these methods, whose text refers to its own manual.
autodoc_default_options["exclude-members"] = "set_fit_request, set_predict_request, set_score_request"
autodoc_typehints = "none"
napoleon_use_ivar = True
