openapi: 3.1.0
info: {title: Inventory, version: "1"}
paths:
  /items:
    get:
      operationId: listItems
      summary: List the items in the stock room
      parameters:
        - name: below
          in: query
          description: Only items with fewer than this many in stock
          schema: {type: integer, minimum: 0}
  /items/{sku}:
    parameters:
      - {name: sku, in: path, required: true, schema: {type: string}}
    get:
      operationId: getItem
      summary: Read one item
    patch:
      operationId: setStock
      summary: Record how many of an item are in stock
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                in_stock: {type: integer, minimum: 0}
              required: [in_stock]
              additionalProperties: false
