- id: mtgauge
  name: Check translations
  description: Checks the strings whose source or translation the commit changes.
  entry: mtgauge check
  args: [--since, HEAD]
  language: python
  pass_filenames: false
  always_run: true
