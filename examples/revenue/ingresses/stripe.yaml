name: stripe
scheme: stripe
