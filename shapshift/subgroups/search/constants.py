"""The search's settings. `benchmarks.ablation` shows what each of them earns.

Evidence is chi-squared, and a cost is the log of the number of alternatives.
"""

# Limits on the work
MOST_COLUMNS = 32  # that may be factors of their own; any column may be in a share
MOST_LABELS = 100  # with a band each
MOST_CONDITIONS = 2  # in a context
MOST_SHARES = 4  # rounds of adding one
SEEDS = 3  # of each sort, in a round

# Bands
LEAST_BAND_ROWS = 10
LEAST_BAND_EVIDENCE = 8.0  # for a difference between bins to count towards an edge
LEAST_BAND_GAIN = 0.004  # of an edge, as a part of how much all the column's bins differ

# What changed
LEAST_MERIT = 6.0  # the evidence that a factor needs beyond twice its costs
BAND_PRICE = 2.0  # and for each band of a column
OFFSET_PRICE = 0.25  # of the evidence of a column that did not itself move as the fit has it
WIDEST = 0.9  # the part of the rows that a condition of a context may let through
PROMISING = 0.6  # of a share's merit, for another reading of it to be tried
LEAK_PRICE = 200.0  # of a test that moved as far outside its context as the share itself did
TIE = 20.0  # two readings whose merits are this near fit equally
STANDING_OUT = 6.0  # times the merit of the best pair of cuts that is left, for a share to stay
STEP = 0.8  # of a column's change, for one cut to stand for it

# What matters
LEAST_RELEVANCE = 3.0  # standard deviations above chance, in a factor's bearing on the output
PROXY = 0.02  # of that bearing: with less left beside the other factors, a column is their proxy
LEAST_REMAINDER = 0.01  # of the shift, for a share to be added for what is left
LEAST_LEFT_EVIDENCE = 4.0  # that a factor added for what is left did change
DOUBT = 6.0  # and this many times the log-odds against a column having moved
CURSE = 0.5  # how far being chosen flatters a factor, in standard errors per cost over z-score
