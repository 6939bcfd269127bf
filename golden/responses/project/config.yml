language: en

additional_languages: [nl]
