"""An LLM as the judge of translations (Sato et al., 2024).

`scorer` builds a question with `prompts` and `examples`. One of the `readers` turns the model's
answer into a `distribution` over scores, with `parsing` for a reply's text and `numerals` for a
local model's logits.
"""
