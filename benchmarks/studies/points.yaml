question: How much load does one core of the generator make?

entities:
  customer:
    count: 2000
    fields: {first_name: first_name, last_name: last_name, email: email, phone: phone_number}
  address:
    refs:
      customer: {as: addresses, each: 1..4}
    fields: {street: street_address, city: city, postal_code: postcode, country: country_code}

layouts:
  plain:
    customers: {of: customer, partition: id}
    addresses: {of: address, partition: customer.id}

# Each benchmark appends its one pattern.
patterns:
