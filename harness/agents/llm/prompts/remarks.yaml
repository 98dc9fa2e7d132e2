# What an agent is told in the course of its work. Each is a Jinja template.
output: |
  {{ result.output }}
  [{{ "timed out, and was killed" if result.timed_out else "exit status %d" % result.exit_status }}. Left: {% include "budget.md" %}]
  {% if not left.submissions %}
  [That was your last submission. Bring {{ workspace }}/JOURNAL.md up to date and end, within {{ wrap_up }} replies.]
  {% endif %}
interrupted: >
  [interrupted: the campaign was stopped during this command, so it may have run in full, in part or not at all. It was
  not run again. The sandbox is new: the workspace is kept, but /tmp and background jobs are gone. `automark history`
  shows whether a submission arrived.]
bad_call: >
  [Nothing ran. The one tool is `shell`. It takes `command`, a string, and optionally `timeout_seconds`, above 0.]
complete: >
  You still have {% include "budget.md" %}. No person reads this conversation, and unused submissions go to the next
  agent. Go on if you can. To end, reply again without a command.
cut_off: >
  Your last reply passed the limit on output tokens. It was discarded and nothing in it ran. Take smaller steps, and
  write long files in parts.
malformed: >
  Your last reply was empty, or a tool call in it was not valid JSON. It was discarded and nothing in it ran.
summarise: >
  The context is nearly full, and this work will go on from your summary alone. Call no tool. Write down your ideas and
  how each fared, with numbers; every submission and its verdict; the files and running jobs that matter; mistakes not
  to repeat; and your next steps.
handover: |
  # Your work so far

  You began this task in an earlier context, and this is what you kept of it. You now have {% include "budget.md" %}.

  {{ summary }}
restarted: >
  Your program was started again, in a new sandbox: the workspace is kept, but /tmp and background jobs are gone. You
  have {% include "budget.md" %}. Check `automark history` and go on, or say that you are done.
direction: |
  [The researcher's direction of {{ direction.at }}. It outranks the brief and earlier directions.]

  {{ direction.text }}
