type: array
