from rasa_sdk import Action
from rasa_sdk.events import SlotSet


class FindGuest(Action):
    def name(self):
        return "action_find_guest"

    def run(self, dispatcher, tracker, domain):
        return [SlotSet("table", "12"), SlotSet("name", "Ada")]
