question: What do wide rows and long lists cost the generator?

entities:
  device:
    count: 100
    fields: {
      f0: word, f1: word, f2: word, f3: word, f4: word, f5: word, f6: word, f7: word, f8: word, f9: word,
      f10: word, f11: word, f12: word, f13: word, f14: word, f15: word, f16: word, f17: word, f18: word,
      f19: word, f20: word, f21: word, f22: word, f23: word, f24: word, f25: word, f26: word, f27: word,
      f28: word, f29: word, f30: word, f31: word, f32: word, f33: word, f34: word, f35: word, f36: word,
      f37: word, f38: word, f39: word,
      manual: {text: 20KB}}
  reading:
    refs:
      device: {as: readings, each: 100..300}
    fields:
      at: {sequence: 2026-01-01T00:00:00, every: 1m}
      value: {between: 0.00..99.99}

patterns:
  history: {rate: 8, read: device, with: [readings]}
  record: {rate: 1, create: reading}
  correct: {rate: 1, update: reading, by: [id, device.id], set: [value]}

layouts:
  embedded:
    devices: {of: device, with: [readings]}
  referenced:
    devices: {of: device}
    readings: {of: reading, partition: device.id}
