"""Maps, charts, pickers, forms and tables that several pages use."""
