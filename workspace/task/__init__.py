"""Research, plan, implement: a task in three phases, with a person's word between them."""
