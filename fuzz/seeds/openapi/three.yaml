openapi: 3.0.3
servers: [{url: 'https://{h}/v1', variables: {h: {default: example.com}}}]
security: [{key: []}]
paths:
  /pets/{id}:
    parameters: [{name: id, in: path, schema: {type: integer, minimum: 1, exclusiveMinimum: true}}]
    get: {operationId: pet}
    post:
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Pet'}}}}
components:
  securitySchemes: {key: {type: apiKey, in: query, name: k}}
  schemas:
    Pet:
      allOf: [{required: [a], properties: {a: {type: string, nullable: true, enum: [x, 1]}}}]
      properties: {a: {maxLength: 3}, b: {oneOf: [{$ref: '#/components/schemas/Pet'}, {const: 1}]}}
