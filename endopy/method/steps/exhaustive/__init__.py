"""Step 6 as endoR does it: a search through all subsets of a rule's tests."""
