"""What `import mtgauge` offers: one module a name."""
