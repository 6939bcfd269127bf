# Each hook reads the whole project, and runs on any change: removing a file can break it too.
- id: flowc-check
  name: flowc check
  description: Report the mistakes in a Rasa CALM project.
  entry: flowc check
  language: python
  pass_filenames: false
  always_run: true

- id: flowc-compile
  name: flowc compile
  description: Keep the generated package up to date. Give it `args:` with `-o` and a folder.
  entry: flowc compile
  language: python
  pass_filenames: false
  always_run: true

- id: flowc-verify
  name: flowc verify
  description: Prove the project's guarantees, or show a conversation that breaks one.
  entry: flowc verify
  language: python
  pass_filenames: false
  always_run: true

- id: flowc-test
  name: flowc test
  description: Run the project's end-to-end tests.
  entry: flowc test
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push]
