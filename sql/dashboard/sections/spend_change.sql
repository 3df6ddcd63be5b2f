-- Grain: one row for each factor of the change in spend between two periods, the largest first.
FROM $spend_change
