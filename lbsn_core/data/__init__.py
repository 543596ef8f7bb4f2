"""The `Dataset`, its column schema, filters, geometry and the synthetic city."""
