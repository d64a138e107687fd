# Every owner in a contract, a reporting view or a term must be one of these roles.
roles:
  data-platform: Runs the pipeline, and answers for its ledgers.
  network-planning: Answers for schedules, routes, airports and aircraft.
  reservations: Answers for what the booking channels send.
  revenue-accounting: Defines revenue, and signs the figures in gold.
  treasury: Sets the exchange rates.

# Terraform makes a policy tag for each level.
sensitivity:
  restricted: Identifies a customer, or is a raw payload that may.

# A column points to its term with `term`.
terms:
  sold booking:
    owner: revenue-accounting
    definition: A booking whose current status is CONFIRMED or CHECKED_IN, and that no cancellation overrides.
  gross revenue:
    owner: revenue-accounting
    definition: The fares of sold bookings in USD, each converted at the rate of its sale date and rounded to cents.
  sale date:
    owner: revenue-accounting
    definition: The first UTC date on which a booking had its current fare.
  exchange rate:
    owner: treasury
    definition: USD for one unit of a currency, from its date until the currency's next rate.
  flight date:
    owner: network-planning
    definition: The UTC date of scheduled departure. A booking without a schedule takes the date of its event.
  route:
    owner: network-planning
    definition: An origin and a destination airport, in that order.
  occupancy:
    owner: network-planning
    definition: A flight's sold bookings per 100 seats for sale.
