"""Fine-tunes an LLM to be the judge: here with LoRA, or as a job on a service."""
