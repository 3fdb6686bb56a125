"""The tables of Liu et al. (2022) and Cheng et al. (2023): what they hold, and the stored runs in their layout."""
