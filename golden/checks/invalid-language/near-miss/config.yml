language: en-GB
