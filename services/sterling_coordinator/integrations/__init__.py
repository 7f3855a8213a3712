"""Working with other tools: spreadsheets, Label Studio, and a reference for those who write their own."""
