from rasa_sdk import Action
from rasa_sdk.events import SlotSet


class Welcome(Action):
    def name(self):
        return "action_welcome"

    def run(self, dispatcher, tracker, domain):
        dispatcher.utter_message(response="utter_hallo")
        return [SlotSet("welcomd", tracker.get_slot("geust"))]
