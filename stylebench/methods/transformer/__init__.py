"""cdt: a Decision Transformer (Chen et al., 2021), conditioned on a label and on its share of the coming steps."""
