# The five rules of policy.ts, as a file.
default: allow

# effects.ts defines these. Each read gives the reservation, with the status of each flight.
effects:
  reservation.book: code
  reservation.cancel: code
  reservation.flights: code
  reservation.baggage: code

rules:
  - name: already-flown
    effect: reservation.cancel
    action: deny
    message: A trip that has begun cannot be cancelled.
    when: before != null && before.flights.exists(f, f.status in ["landed", "flying"])

  - name: not-cancellable
    effect: reservation.cancel
    action: deny
    message: Cancelling needs a booking of the last 24 hours, a cancelled flight, business class or insurance.
    when: >
      before != null
      && time - timestamp(before.created_at + "Z") > duration("24h")
      && !before.flights.exists(f, f.status == "cancelled")
      && before.cabin != "business"
      && before.insurance != "yes"

  - name: basic-economy
    effect: reservation.flights
    action: deny
    message: The flights of a basic economy reservation cannot be changed.
    when: >
      before != null && before.cabin == "basic_economy"
      && cel.bind(asked, params.flights.map(f, [f.flight_number, f.date]),
         cel.bind(booked, before.flights.map(f, [f.flight_number, f.date]),
           !(asked.all(f, f in booked) && booked.all(f, f in asked))))

  - name: bags-only-up
    effect: reservation.baggage
    action: deny
    message: Checked bags can be added, and not removed.
    when: before != null && params.total_baggages < before.total_baggages

  - name: payment-mix
    effect: reservation.book
    action: deny
    message: A booking takes at most one certificate, one credit card and three gift cards.
    when: >
      size(params.payment_methods.filter(p, p.payment_id.startsWith("certificate"))) > 1
      || size(params.payment_methods.filter(p, p.payment_id.startsWith("credit_card"))) > 1
      || size(params.payment_methods.filter(p, p.payment_id.startsWith("gift_card"))) > 3

tests:
  # No recorded call breaks this rule.
  - name: bags can be added, and not removed
    calls:
      - {
          effect: reservation.baggage,
          params: { total_baggages: 3 },
          before: { total_baggages: 2 },
          expect: allow,
        }
      - effect: reservation.baggage
        params: { total_baggages: 1 }
        before: { total_baggages: 3 }
        expect: block
        by: bags-only-up
