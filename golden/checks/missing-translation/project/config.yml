language: en
additional_languages: [de]
