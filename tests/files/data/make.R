# Writes the .rds files. The classes have the slots of phyloseq's, which need not be installed.
setClass("otu_table", contains = "matrix", representation(taxa_are_rows = "logical"))
setClass("taxonomyTable", contains = "matrix")
setClass("sample_data", contains = "data.frame")
setClass("phyloseq", representation(
  otu_table = "ANY", tax_table = "ANY", sam_data = "ANY", phy_tree = "ANY", refseq = "ANY"
), prototype(tax_table = NULL, sam_data = NULL, phy_tree = NULL, refseq = NULL))

ids <- c("001", "002", "003", "004")
counts <- matrix(c(1L, 2L, 7L, 5L, 0L, 5L, 2L, 2L, 16L, 3L, 3L, 4L), 3, dimnames = list(c("11", "12", "13"), ids))
taxa <- matrix(
  c("Bacteria", "Prevotellaceae", "Prevotella", "Bacteria", "Lachnospiraceae", NA, "Bacteria", "Lachnospiraceae", "Dorea"),
  3, byrow = TRUE, dimnames = list(c("13", "12", "11"), c("Kingdom", "Family", "Genus"))
)
sheet <- data.frame(
  status = c("control", "case", "control", "case"), batch = factor(c(2, 2, 1, 1)), age = c(40, NA, 31.5, 20),
  smoker = c(TRUE, NA, FALSE, FALSE), row.names = rev(ids)
)
study <- function(table) new("phyloseq", otu_table = table, tax_table = new("taxonomyTable", taxa), sam_data = new("sample_data", sheet))
saveRDS(study(new("otu_table", counts, taxa_are_rows = TRUE)), "phyloseq.rds")
saveRDS(study(new("otu_table", t(counts), taxa_are_rows = FALSE)), "phyloseq-turned.rds")
saveRDS(new("phyloseq", otu_table = new("otu_table", counts, taxa_are_rows = TRUE)), "phyloseq-counts.rds")
saveRDS(t(counts), "counts.rds")
saveRDS(taxa, "taxa.rds")
saveRDS(sheet, "sheet.rds")

# read.csv(row.names = 1) keeps IDs that are whole numbers as integers.
sheet <- data.frame(status = c("case", "case", "control", "control"), age = 20:23, row.names = c(3L, 1L, 2L, 4L))
saveRDS(study(new("otu_table", `colnames<-`(counts, rownames(sheet)), taxa_are_rows = TRUE)), "phyloseq-numbered.rds")
saveRDS(sheet, "sheet-numbered.rds")
saveRDS(data.frame(run = 4:1, status = c("control", "case", "control", "case"))[c(2, 4, 3, 1), ], "sheet-sorted.rds")
