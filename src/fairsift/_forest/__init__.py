"""The compiled random forest: CART trees with Gini splits, grown on bootstrap samples."""
