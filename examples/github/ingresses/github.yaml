name: github
scheme: github
