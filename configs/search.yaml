# A longer search of the component library, on the CPU. It needs no key and costs nothing.
profile: cpu
agent: {api: search}
budget:
  submissions: 24
  hours: 12
