responses:
	utter_hello:
