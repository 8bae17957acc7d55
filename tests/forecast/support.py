from harness.backends.registry import backend_named
from harness.forecast.prices import Prices
from harness.forecast.projection import forecast
from harness.plan.planner import plan_layout
from harness.study import StudySource, find_study, load_study


def source_of(text):
    return StudySource("study", "study.yaml", text)


def plan_of(study, layout, kind, handwritten=()):
    """`study` is a bundled one's name, or a file's text."""
    loaded = load_study(source_of(study) if "\n" in study else find_study(study))
    return plan_layout(loaded, loaded.layouts[layout], backend_named(kind).rules(), handwritten)


def forecast_of(study, layout, kind="cosmos", handwritten=(), **prices):
    plan = plan_of(study, layout, kind, handwritten)
    return forecast(plan, backend_named(kind).cost_model(plan), Prices(**prices))


def shop(each="1..20", growth=0, rate=10, pick="uniform", customers=1000, note="400", consistency="session"):
    return f"""
entities:
  customer: {{count: 100, production: {customers}, fields: {{name: name}}}}
  order:
    refs:
      customer: {{as: orders, each: {each}}}
    growth: {growth}
    fields:
      placed: {{sequence: 2026-01-01T00:00:00, every: 1d}}
      note: {{text: {note}}}
patterns:
  history: {{rate: {rate}, read: order, by: customer.id, pick: {pick}, consistency: {consistency}}}
  place: {{rate: 1, create: order}}
  edit: {{rate: 1, update: order, by: [id, customer.id], set: [note]}}
  close: {{rate: 0.001, delete: customer}}
layouts:
  embedded:
    customers: {{of: customer, with: [orders]}}
  referenced:
    customers: {{of: customer}}
    orders: {{of: order, partition: customer.id, order: -placed}}
  monthly:
    customers: {{of: customer}}
    orders: {{of: order, partition: [customer.id, {{bucket: placed, every: 30d}}], order: -placed}}
  scattered:
    customers: {{of: customer}}
    orders: {{of: order, partition: id, index: [customer.id]}}
"""
