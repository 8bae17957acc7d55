"""Proposes layouts: rules offer the choices, and the planner and the forecast judge them."""
