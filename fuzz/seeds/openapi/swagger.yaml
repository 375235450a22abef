swagger: '2.0'
host: example.com
paths:
  /a:
    post:
      parameters:
      - {name: 1, in: formData, required: true, type: array, items: {type: file}}
      - {name: '2', in: formData, required: true, type: number, multipleOf: 0.5}
    put: {parameters: [{name: body, in: query}, {in: body, schema: {type: object}}]}
