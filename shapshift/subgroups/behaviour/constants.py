"""The settings of the search for behaviour. Evidence and costs are as in `search.constants`."""

# Limits on the work
MOST_FITTED_ROWS = 120_000  # of both sides and both folds
MOST_COLUMNS = 40  # that rows are matched on
MOST_SEGMENTS = 3  # besides all rows
SEEDS = 4
ROUNDS = 3
MOST_CANDIDATES = 40

# Like for like
LEAST_CHANCE = 0.02  # of the other side, for a row to have a counterpart there
LEAST_EVENNESS = 0.36  # as where one side is nine times as likely
ALIGNMENT = 0.2  # of the two fits' errors, times the odds against the sides' overlapping
ALIGNMENT_OF_SCORES = 4.5  # and times the part of the residual that is the fit's own error
UNFITTED = 0.15  # that part, in a model's scores; with much less, the residual is noise
LEAST_ERROR = 0.001  # of the output's spread: binned columns can match rows no better

# Segments
LEAST_ROWS = 20  # in a segment, and outside it
LEAST_CODE = 0.03  # of the rows, for one number to be tried as a segment by itself
LEAST_MERIT = 9.0  # the evidence that a segment needs beyond twice its costs
COST_PRICE = 1.5  # in choosing between sets of segments; near cuts are not distinct alternatives
SEGMENT_PRICE = 4.0  # and for each segment
PRICE_OF_ALL = 10.0  # and for a change in all rows
DETAIL_PRICE = 0.04  # and for each condition, as a part of the best segment's evidence
LEAST_OWN_CHANGE = 0.4  # of a segment's amount, that its rows' change must be
LEAST_PART = 0.04  # of the change's mean square, that a segment must account for
CLEAR = 0.01  # false alarms, for an estimate; the factors of the mix have most of the 5%
BIAS = 3.0  # times the fits' own error, that a segment must exceed
