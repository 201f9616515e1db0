"""BLEU, chrF and TER: sacreBLEU's tokenizers and formulas around faster counting."""
