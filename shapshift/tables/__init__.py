"""Files to typed columns, conditions on those columns, and the columns' roles."""
