"""Runs a Redis or Sentinel server in its pod, and does what Sentinel leaves undone.

That is: who leads after all have stopped, keeping a deposed primary from taking writes, the role
label, and Sentinel's lists. None of it needs the operator.
"""
