question: Do awkward names and values stay text?

entities:
  select:
    count: 50
    key: [Key/?#, "it's"]
    fields:
      Key/?#: {one_of: ["a/b", "c?d", "e#f", 'g"h', "i'j", "k\\l", "..", "50%", "名前", " "]}
      "it's": {faker: bothify, text: "#/?"}
      'say "hi"; DROP TABLE x': word
      id: {text: 10}
      type: {between: 1..9}
  An_Entity_Whose_Name_Goes_On_Well_Past_The_Forty_Eight_Characters:
    refs:
      select: {as: 注文, each: 0..3}
    fields:
      a_field_whose_name_also_goes_on_well_past_what_a_database_would_take: word
      "no": {between: 1..5}
      value: {struct: {from: city, "a~/b": word}, type: date}

patterns:
  "on": {rate: 1, read: select, with: [注文]}
  by long:
    rate: 1
    read: An_Entity_Whose_Name_Goes_On_Well_Past_The_Forty_Eight_Characters
    by: a_field_whose_name_also_goes_on_well_past_what_a_database_would_take
  change: {rate: 1, update: select, set: ['say "hi"; DROP TABLE x', id, {type: {add: 1}}, 注文]}
  add: {rate: 1, create: An_Entity_Whose_Name_Goes_On_Well_Past_The_Forty_Eight_Characters}
  drop: {rate: 1, delete: select}

layouts:
  A Layout Whose Name Is Too Long For Any Keyspace Of Cassandra's:
    from: {of: select, group: Keyspace, increments: counter}
    A_Table_Whose_Name_Goes_On_Well_Past_The_Forty_Eight_Characters:
      of: An_Entity_Whose_Name_Goes_On_Well_Past_The_Forty_Eight_Characters
      in: from
      index: a_field_whose_name_also_goes_on_well_past_what_a_database_would_take
  埋め込み:
    table: {of: select, partition: Key/?#, with: [注文], scan: true}
