# The sensor data model of DataStax's "Data modeling by example":
# https://github.com/DataStax-Academy/data-modeling-sensor-data
# Its four queries and its tables come from there. The writes, sizes and rates are ours.
question: Do time buckets in the partition keys pay for themselves?

entities:
  network:
    count: 10
    production: 50
    key: name
    fields:
      name: domain_word
      description: sentence
      region: {one_of: [north, south, east, west]}
      num_sensors: {between: 2..4}
  sensor:
    refs:
      network: {each: {run: 2..4, production: 100}}
    fields:
      id: {faker: bothify, text: "s####"}
      latitude: {between: 25.000000..49.000000}
      longitude: {between: -124.000000..-67.000000}
      characteristics: {map: {one_of: [low, medium, high]}, keys: [accuracy, sensitivity]}
  temperature:
    key: [sensor, timestamp]
    growth: 1440
    refs:
      sensor: {each: {run: 24, production: 525_600}}
    fields:
      timestamp: {sequence: 2026-07-01T00:00:00, every: 4h}
      value: {between: 40.0..110.0, type: float}
  average:
    key: [sensor, date_hour]
    growth: 24
    refs:
      sensor: {each: {run: 24, production: 8760}}
    fields:
      date_hour: {sequence: 2026-07-01T00:00:00, every: 12h}
      avg_temperature: {between: 40.0..110.0, type: float}

patterns:
  networks: {rate: 20, read: network, by: [], order: name}
  heatmap:
    rate: 20
    read: average
    by: sensor.network
    range: {date_hour: {width: 1d..3d, align: day}}
    order: -date_hour
    fields: [date_hour, avg_temperature, sensor, sensor.latitude, sensor.longitude]
  sensors: {rate: 10, read: sensor, by: network}
  raw_day:
    rate: 10
    read: temperature
    by: sensor
    range: {timestamp: day}
    order: -timestamp
    fields: [timestamp, value]
  hour_average:
    rate: 1.4
    read: temperature
    by: sensor
    range: {timestamp: hour}
    totals: {avg_temperature: {avg: value}}
  measure: {rate: 83, create: temperature}
  close_hour: {rate: 1.4, create: average, by: sensor.network}
  install: {rate: 0.01, create: sensor, then: {update: network, set: {num_sensors: {add: 1}}}}
  move: {rate: 0.001, update: sensor, by: [id, network], set: [latitude, longitude]}

layouts:
  published:
    networks: &networks {of: network, partition: {bucket: {constant: all}}, order: name}
    sensors_by_network: &sensors
      of: sensor
      partition: {network: network}
      order: {sensor: id}
    temperatures_by_network: &averages
      of: average
      partition: [{network: sensor.network}, {week: {bucket: date_hour, every: week}}]
      order: [-date_hour, {sensor: sensor}]
      fields: [avg_temperature, {latitude: sensor.latitude}, {longitude: sensor.longitude}]
    temperatures_by_sensor: &temperatures
      of: temperature
      partition: [{sensor: sensor}, {date: {bucket: timestamp, every: day}}]
      order: -timestamp
  unbucketed:
    networks: *networks
    sensors_by_network: *sensors
    temperatures_by_network: {<<: *averages, partition: {network: sensor.network}}
    temperatures_by_sensor: {<<: *temperatures, partition: {sensor: sensor}}
