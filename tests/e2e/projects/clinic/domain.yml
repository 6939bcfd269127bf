slots:
  patient_number:
    type: text
    validation:
      rejections:
        - {if: 'not (slots.patient_number matches "^P[0-9]{6}$")', utter: utter_bad_number}
  birth_year: {type: float}
  known: {type: bool, mappings: [{type: controlled}]}
  attempts: {type: float, initial_value: 0, mappings: [{type: controlled}]}
  patient: {type: any, mappings: [{type: controlled}]}
  doctor: {type: text}
  day: {type: text}
  times: {type: list, mappings: [{type: controlled}]}
  free: {type: float, mappings: [{type: controlled}]}
  time: {type: text}
  confirmed: {type: bool}
  another_day: {type: bool}
  outcome: {type: text, mappings: [{type: controlled}]}
  reference: {type: text}
  failed: {type: bool, mappings: [{type: controlled}]}
  hours_left: {type: float, mappings: [{type: controlled}]}
  urgency: {type: categorical, values: [emergency, soon, routine]}
  pain: {type: float}
  satisfied: {type: bool}
actions: [action_count_attempt, action_ask_doctor, validate_doctor]
responses:
  utter_ask_patient_number: [{text: What is your patient number?}]
  utter_bad_number: [{text: That is a P and six digits.}]
  utter_ask_birth_year: [{text: In which year were you born?}]
  utter_bad_year: [{text: That cannot be right.}]
  utter_not_found: [{text: I cannot find you.}]
  utter_hello:
    - {text: "Hello, young {{ slots.patient.name }}.", metadata: {template: jinja}, condition: slots.patient.age < 16}
    - {text: "Hello, {{ slots.patient.name }}.", metadata: {template: jinja}}
  utter_needs_guardian: [{text: A parent has to book for you.}]
  utter_ask_day: [{text: On which day?}]
  utter_ask_time: [{text: "I have {times}. Which suits you?"}]
  utter_not_offered: [{text: That time is not free.}]
  utter_ask_another_day: [{text: That day is full. Try another?}]
  utter_ask_confirmed:
    - text: "Book {doctor} on {day} at {time}?"
      buttons:
        - {title: "Yes", payload: /SetSlots(confirmed=true)}
        - {title: "No", payload: /SetSlots(confirmed=false)}
  utter_booked: [{text: "Booked, as {reference}."}]
  utter_waiting_list: [{text: You are on the waiting list.}]
  utter_taken: [{text: Someone was quicker.}]
  utter_stopped: [{text: Nothing was changed.}]
  utter_ask_reference: [{text: What is the reference?}]
  utter_no_such_booking: [{text: There is no such booking.}]
  utter_fee: [{text: A fee is due.}]
  utter_half_fee: [{text: Half the fee is due.}]
  utter_cancelled: [{text: It is cancelled.}]
  utter_call_ambulance: [{text: Call an ambulance now.}]
  utter_rest: [{text: Rest and drink water.}]
  utter_ask_satisfied: [{text: Did that help?}]
  utter_not_in_documents: [{text: Our leaflets do not say.}]
  utter_say_again: [{text: Please say that another way.}]
  utter_reception: [{text: Reception will call you.}]
