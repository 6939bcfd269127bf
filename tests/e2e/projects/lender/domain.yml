slots:
  purpose: {type: categorical, values: [car, home, study, other]}
  employment: {type: categorical, values: [employed, self employed, retired, none]}
  payment_method: {type: categorical, values: [card, transfer]}
  amount: {type: float}
  months: {type: float}
  income: {type: float}
  rent: {type: float}
  age: {type: float}
  years_trading: {type: float}
  dependants: {type: float}
  payment: {type: float}
  rating: {type: float}
  guarantor_email: {type: text}
  email: {type: text}
  postcode: {type: text}
  code: {type: text}
  card_number: {type: text}
  complaint: {type: text}
  has_guarantor: {type: bool}
  accept: {type: bool}
  keep_change: {type: bool}
  score: {type: float, mappings: [{type: controlled}]}
  rate: {type: float, mappings: [{type: controlled}]}
  balance: {type: float, mappings: [{type: controlled}]}
  flags: {type: list, mappings: [{type: controlled}]}
  sent_code: {type: text, mappings: [{type: controlled}]}
  signed_in: {type: bool, mappings: [{type: controlled}]}
  tries: {type: text, mappings: [{type: controlled}]}
  result: {type: any, mappings: [{type: controlled}]}
actions: [action_score, action_pay_out, action_send_code, action_load_account, action_charge]
responses:
  utter_ask_purpose: [{text: "What is the loan for?"}]
  utter_ask_amount: [{text: "How much do you need?"}]
  utter_ask_months: [{text: "Over how many months?"}]
  utter_ask_income: [{text: "What do you earn in a month?"}]
  utter_ask_rent: [{text: "What is your rent?"}]
  utter_ask_age: [{text: "How old are you?"}]
  utter_ask_employment: [{text: "How are you employed?"}]
  utter_ask_years_trading: [{text: "For how many years have you traded?"}]
  utter_ask_has_guarantor: [{text: "Do you have a guarantor?"}]
  utter_ask_guarantor_email: [{text: "What is their email address?"}]
  utter_ask_email: [{text: "What is your email address?"}]
  utter_ask_postcode: [{text: "What is your postcode?"}]
  utter_ask_dependants: [{text: "How many dependants do you have?"}]
  utter_ask_accept: [{text: "Do you accept {rate}% on {amount}?"}]
  utter_ask_code: [{text: "Which code did we send you?"}]
  utter_ask_payment: [{text: "How much will you pay?"}]
  utter_ask_payment_method: [{text: "How will you pay?"}]
  utter_ask_card_number: [{text: "What is the card's number?"}]
  utter_ask_rating: [{text: "How did we do, from 1 to 5?"}]
  utter_ask_complaint: [{text: "What went wrong?"}]
  utter_ask_keep_change: [{text: "Shall I change that?"}]
  utter_too_little: [{text: "We lend 500 or more."}]
  utter_too_much: [{text: "We lend up to 25,000."}]
  utter_bad_term: [{text: "Choose from 6 to 60 months."}]
  utter_car_term: [{text: "A car loan runs for 48 months at most."}]
  utter_rent_too_high: [{text: "That is more than you earn."}]
  utter_bad_email: [{text: "That is no email address."}]
  utter_same_email: [{text: "That is your own address."}]
  utter_bad_postcode: [{text: "A postcode has five digits."}]
  utter_too_young: [{text: "You must be 18."}]
  utter_declined: [{text: "We cannot lend to you."}]
  utter_referred: [{text: "An underwriter will call you."}]
  utter_paid_out: [{text: "The money is on its way."}]
  utter_maybe_later: [{text: "The offer stands for a week."}]
  utter_wrong_code: [{text: "That is not the code."}]
  utter_locked: [{text: "Your account is locked."}]
  utter_overpaid: [{text: "You owe only {balance}."}]
  utter_not_positive: [{text: "Pay more than nothing."}]
  utter_nothing_owed: [{text: "You owe nothing."}]
  utter_settled: [{text: "Your loan is settled."}]
  utter_thanks: [{text: "Thank you."}]
  utter_bank_details: [{text: "Pay into account 1234."}]
  utter_card_refused: [{text: "The card was refused."}]
  utter_bad_rating: [{text: "From 1 to 5, please."}]
  utter_changed: [{text: "I have changed it."}]
  utter_unchanged: [{text: "I have left it."}]
  utter_good_luck: [{text: "Good luck with your plans."}]
  utter_what_else: [{text: "What else can I do?"}]
  utter_arrears: [{text: "Your payments are late."}]
