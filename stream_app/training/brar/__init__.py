"""The BRAR word tagger (Jia et al. 2023)."""
