"""What retuning a fitted model gains, beside refits with influence and weights, and beside peers.

    python -m benchmarks.retune --jobs 2

Each model is fitted on a third of a problem's rows, at most 14,000. `select` gets as many others,
and the answer is judged on the rest. A method that refits gets both thirds to train on.
"""
