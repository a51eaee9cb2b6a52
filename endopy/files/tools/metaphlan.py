"""MetaPhlAn. Its merged table is already in the common form."""

NOT_SAMPLES = {"ncbitaxid", "cladetaxid"}
ONE_SAMPLE = [("#clade_name", "relative_abundance")]
SAMPLE_ENDING = "_profile"
