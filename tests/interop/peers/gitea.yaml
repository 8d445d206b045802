openapi: 3.0.3
info: {title: A few of Gitea's operations, version: "1"}
paths:
  /repos/{owner}/{repo}:
    parameters:
      - $ref: "#/components/parameters/owner"
      - $ref: "#/components/parameters/repo"
    get:
      operationId: getRepository
      summary: Describe a repository
      responses:
        "200": {description: The repository}
    delete:
      operationId: deleteRepository
      summary: Delete a repository
      responses:
        "204": {description: It is gone}
  /repos/{owner}/{repo}/issues:
    parameters:
      - $ref: "#/components/parameters/owner"
      - $ref: "#/components/parameters/repo"
    get:
      operationId: listIssues
      summary: List a repository's issues
      parameters:
        - {name: state, in: query, schema: {type: string, enum: [open, closed, all]}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1}}
      responses:
        "200": {description: "The issues, newest first"}
    post:
      operationId: createIssue
      summary: Open an issue
      parameters:
        - {name: sudo, in: query, description: The user to act as, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewIssue"}
      responses:
        "201": {description: The new issue}
components:
  parameters:
    owner: {name: owner, in: path, required: true, schema: {type: string}}
    repo: {name: repo, in: path, required: true, schema: {type: string}}
  schemas:
    NewIssue:
      type: object
      required: [title]
      properties:
        title: {type: string}
        body: {type: string}
        assignees: {type: array, items: {type: string}}
        closed: {type: boolean}
