openapi: 3.1.0
info: {title: Billing, version: "2"}
paths:
  /invoices/{id}:
    get:
      operationId: getInvoice
      summary: Read an invoice
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
  /invoices/{id}/refunds:
    post:
      operationId: createRefund
      summary: Refund part or all of an invoice
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                amount: {type: integer, minimum: 1, description: In cents}
                reason: {type: string}
              required: [amount]
