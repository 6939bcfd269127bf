language: en_GB
