openapi: 3.1.0
info:
  title: meanmap
  description: Classifiers from bag totals, noisy labels and other weak supervision.
  version: 0.1.0
paths:
  /v1/models/{ref}/predict:
    post:
      tags:
      - models
      summary: Predict
      description: Score JSON rows, or a file in any format that can be uploaded. A file is read by the model's own types.
      operationId: predict
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Prediction'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PredictionRequest'
            example:
              rows:
              - age: 44
                plan: plus
          text/csv:
            schema:
              type: string
            example: 'age,plan

              44,plus

              '
          application/octet-stream:
            schema:
              type: string
              format: binary
      parameters:
      - name: ref
        in: path
        required: true
        schema:
          type: string
      - name: format
        in: query
        description: ''
        schema:
          type: string
      - name: encoding
        in: query
        description: Such as `utf-8`, `utf-16` or `cp1250`.
        schema:
          type: string
      - name: separator
        in: query
        description: One character, or `tab` or `space`.
        schema:
          type: string
      - name: decimal
        in: query
        description: The decimal mark, for the file or by column.
        schema:
          type: string
      - name: date_order
        in: query
        description: How to read 01/02/2024, for the file or by column.
        schema:
          type: string
      - name: header
        in: query
        description: False if no line names the columns.
        schema:
          type: string
      - name: header_row
        in: query
        description: The line that names the columns, from 1.
        schema:
          type: string
      - name: data_row
        in: query
        description: The line at which the data starts, from 1.
        schema:
          type: string
      - name: sheet
        in: query
        description: A sheet's name, or its position from 1.
        schema:
          type: string
      - name: pad_rows
        in: query
        description: True if a row may leave out its last cells, which are then missing.
        schema:
          type: string
      - name: explode
        in: query
        description: A path such as `annotations.result`, or several. Each element of every list along it becomes a row.
        schema:
          type: string
      - name: missing
        in: query
        description: 'The spellings of a missing value, for the file or by column, in place of the usual ones.


          An empty cell is always missing.'
        schema:
          type: string
      - name: bounds
        in: query
        description: Whether `2,500-` and `250,000+` are the ends of a range, and count as 2500 and 250000; also by column.
        schema:
          type: string
      - name: types
        in: query
        description: ''
        schema:
          type: string
      security:
      - key:
        - predict
  /v2/models/{name}/infer:
    post:
      tags:
      - open inference protocol
      summary: Run Inference
      description: Send a tensor a column, or to a model of numbers alone one tensor of [rows, features] in the metadata's
        order.
      operationId: run_inference
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceResponse'
            application/octet-stream: {}
        4XX:
          description: Refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: Storage is down or full.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InferenceRequest'
            example:
              inputs:
              - name: age
                shape:
                - 1
                datatype: FP64
                data:
                - 44
              - name: plan
                shape:
                - 1
                datatype: BYTES
                data:
                - plus
          application/octet-stream:
            schema:
              type: string
              format: binary
      security:
      - key:
        - predict
  /v2/models/{name}/versions/{version}/infer:
    post:
      tags:
      - open inference protocol
      summary: Run Inference By Version
      description: Send a tensor a column, or to a model of numbers alone one tensor of [rows, features] in the metadata's
        order.
      operationId: run_inference_by_version
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceResponse'
            application/octet-stream: {}
        4XX:
          description: Refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: Storage is down or full.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      - name: version
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InferenceRequest'
            example:
              inputs:
              - name: age
                shape:
                - 1
                datatype: FP64
                data:
                - 44
              - name: plan
                shape:
                - 1
                datatype: BYTES
                data:
                - plus
          application/octet-stream:
            schema:
              type: string
              format: binary
      security:
      - key:
        - predict
  /v2/models/{name}:
    get:
      tags:
      - open inference protocol
      summary: Get Model Metadata
      operationId: get_model_metadata
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelMetadata'
        4XX:
          description: Refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: Storage is down or full.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      security:
      - key:
        - predict
  /v2/models/{name}/versions/{version}:
    get:
      tags:
      - open inference protocol
      summary: Get Model Metadata By Version
      operationId: get_model_metadata_by_version
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelMetadata'
        4XX:
          description: Refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: Storage is down or full.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      - name: version
        in: path
        required: true
        schema:
          type: string
      security:
      - key:
        - predict
  /v2/models/{name}/ready:
    get:
      tags:
      - open inference protocol
      summary: Get Model Readiness
      operationId: get_model_readiness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelReadiness'
        4XX:
          description: Refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: Storage is down or full.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      security:
      - key:
        - predict
  /v2/models/{name}/versions/{version}/ready:
    get:
      tags:
      - open inference protocol
      summary: Get Model Readiness By Version
      operationId: get_model_readiness_by_version
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelReadiness'
        4XX:
          description: Refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: Storage is down or full.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      - name: version
        in: path
        required: true
        schema:
          type: string
      security:
      - key:
        - predict
  /v2:
    get:
      tags:
      - open inference protocol
      summary: Get Server Metadata
      operationId: get_server_metadata
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServerMetadata'
        4XX:
          description: Refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: Storage is down or full.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      security:
      - key:
        - predict
  /v2/health/live:
    get:
      tags:
      - open inference protocol
      summary: Get Server Liveness
      operationId: get_server_liveness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServerHealth'
        4XX:
          description: Refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: Storage is down or full.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/health/ready:
    get:
      tags:
      - open inference protocol
      summary: Get Server Readiness
      operationId: get_server_readiness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServerHealth'
        4XX:
          description: Refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: Storage is down or full.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /healthz:
    get:
      tags:
      - operations
      summary: Get Health
      description: The process is alive.
      operationId: get_health
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
  /readyz:
    get:
      tags:
      - operations
      summary: Get Readiness
      description: It can predict. That needs no worker, and holds through a database outage for `MEANMAP_OUTAGE_SECONDS`.
      operationId: get_readiness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
  /metrics:
    get:
      tags:
      - operations
      summary: Get Metrics
      operationId: get_metrics
      responses:
        '200':
          description: Successful Response
          content:
            text/plain:
              schema:
                type: string
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/datasets:
    post:
      tags:
      - datasets
      summary: Create Dataset
      description: 'Upload rows: as multipart, as a raw file with its options in the query, or as JSON.'
      operationId: create_dataset
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: The same key and body give the same resource.
          title: Idempotency-Key
        description: The same key and body give the same resource.
      - name: format
        in: query
        description: ''
        schema:
          type: string
      - name: encoding
        in: query
        description: Such as `utf-8`, `utf-16` or `cp1250`.
        schema:
          type: string
      - name: separator
        in: query
        description: One character, or `tab` or `space`.
        schema:
          type: string
      - name: decimal
        in: query
        description: The decimal mark, for the file or by column.
        schema:
          type: string
      - name: date_order
        in: query
        description: How to read 01/02/2024, for the file or by column.
        schema:
          type: string
      - name: header
        in: query
        description: False if no line names the columns.
        schema:
          type: string
      - name: header_row
        in: query
        description: The line that names the columns, from 1.
        schema:
          type: string
      - name: data_row
        in: query
        description: The line at which the data starts, from 1.
        schema:
          type: string
      - name: sheet
        in: query
        description: A sheet's name, or its position from 1.
        schema:
          type: string
      - name: pad_rows
        in: query
        description: True if a row may leave out its last cells, which are then missing.
        schema:
          type: string
      - name: explode
        in: query
        description: A path such as `annotations.result`, or several. Each element of every list along it becomes a row.
        schema:
          type: string
      - name: missing
        in: query
        description: 'The spellings of a missing value, for the file or by column, in place of the usual ones.


          An empty cell is always missing.'
        schema:
          type: string
      - name: bounds
        in: query
        description: Whether `2,500-` and `250,000+` are the ends of a range, and count as 2500 and 250000; also by column.
        schema:
          type: string
      - name: types
        in: query
        description: ''
        schema:
          type: string
      - name: totals
        in: query
        description: The same options, for the table that is uploaded as `totals`.
        schema:
          type: string
      - name: name
        in: query
        description: Up to 255 characters on one line. It need not be unique. By default it is taken from the file or the
          dataset.
        schema:
          type: string
      - name: metadata
        in: query
        description: Any JSON object of your own, of up to 4,096 bytes.
        schema:
          type: string
      - name: supervision
        in: query
        description: JSON text.
        schema:
          type: string
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required:
              - file
              properties:
                file:
                  type: string
                  format: binary
                supervision:
                  type: string
                  examples:
                  - ''
                  description: 'JSON text, such as `{"kind": "labels", "column": "churned"}`. The examples under `application/json`
                    show every kind. It may be left until the fit.'
                totals:
                  type: string
                  examples:
                  - ''
                  format: binary
                  description: The bags' totals, as `supervision.totals` describes them.
                options:
                  type: string
                  examples:
                  - ''
                  description: JSON text that overrides any detection.
                name:
                  type: string
                  examples:
                  - ''
                  description: The file's by default.
                metadata:
                  type: string
                  examples:
                  - ''
                  description: A JSON object of your own, as text.
          application/json:
            schema:
              $ref: '#/components/schemas/DatasetRequest'
            examples:
              labels:
                summary: Clean labels
                value:
                  name: made-up customers
                  supervision:
                    kind: labels
                    column: churned
                  rows:
                  - age: 23
                    spend: 12
                    churned: 'yes'
                  - age: 27
                    spend: 18
                    churned: 'yes'
                  - age: 31
                    spend: 45
                    churned: 'no'
                  - age: 35
                    spend: 20
                    churned: 'yes'
                  - age: 38
                    spend: 9
                    churned: 'yes'
                  - age: 42
                    spend: 52
                    churned: 'no'
                  - age: 46
                    spend: 31
                    churned: 'no'
                  - age: 49
                    spend: 60
                    churned: 'no'
                  - age: 53
                    spend: 38
                    churned: 'yes'
                  - age: 58
                    spend: 25
                    churned: 'no'
                  - age: 62
                    spend: 71
                    churned: 'no'
                  - age: 67
                    spend: 44
                    churned: 'no'
              noise_rates:
                summary: Labels with known noise rates
                value:
                  name: made-up customers
                  supervision:
                    kind: noise_rates
                    column: churned
                    rates:
                      'no': 0.1
                      'yes': 0.2
                  rows:
                  - age: 23
                    spend: 12
                    churned: 'yes'
                  - age: 27
                    spend: 18
                    churned: 'yes'
                  - age: 31
                    spend: 45
                    churned: 'no'
                  - age: 35
                    spend: 20
                    churned: 'yes'
                  - age: 38
                    spend: 9
                    churned: 'yes'
                  - age: 42
                    spend: 52
                    churned: 'no'
                  - age: 46
                    spend: 31
                    churned: 'no'
                  - age: 49
                    spend: 60
                    churned: 'no'
                  - age: 53
                    spend: 38
                    churned: 'yes'
                  - age: 58
                    spend: 25
                    churned: 'no'
                  - age: 62
                    spend: 71
                    churned: 'no'
                  - age: 67
                    spend: 44
                    churned: 'no'
              transition_matrix:
                summary: Labels with a known transition matrix
                value:
                  name: made-up customers
                  supervision:
                    kind: transition_matrix
                    column: churned
                    matrix:
                      'no':
                        'no': 0.9
                        'yes': 0.1
                      'yes':
                        'no': 0.2
                        'yes': 0.8
                  rows:
                  - age: 23
                    spend: 12
                    churned: 'yes'
                  - age: 27
                    spend: 18
                    churned: 'yes'
                  - age: 31
                    spend: 45
                    churned: 'no'
                  - age: 35
                    spend: 20
                    churned: 'yes'
                  - age: 38
                    spend: 9
                    churned: 'yes'
                  - age: 42
                    spend: 52
                    churned: 'no'
                  - age: 46
                    spend: 31
                    churned: 'no'
                  - age: 49
                    spend: 60
                    churned: 'no'
                  - age: 53
                    spend: 38
                    churned: 'yes'
                  - age: 58
                    spend: 25
                    churned: 'no'
                  - age: 62
                    spend: 71
                    churned: 'no'
                  - age: 67
                    spend: 44
                    churned: 'no'
              unknown_noise:
                summary: Labels with unknown noise
                value:
                  name: made-up customers
                  supervision:
                    kind: unknown_noise
                    column: churned
                  rows:
                  - age: 23
                    spend: 12
                    churned: 'yes'
                  - age: 27
                    spend: 18
                    churned: 'yes'
                  - age: 31
                    spend: 45
                    churned: 'no'
                  - age: 35
                    spend: 20
                    churned: 'yes'
                  - age: 38
                    spend: 9
                    churned: 'yes'
                  - age: 42
                    spend: 52
                    churned: 'no'
                  - age: 46
                    spend: 31
                    churned: 'no'
                  - age: 49
                    spend: 60
                    churned: 'no'
                  - age: 53
                    spend: 38
                    churned: 'yes'
                  - age: 58
                    spend: 25
                    churned: 'no'
                  - age: 62
                    spend: 71
                    churned: 'no'
                  - age: 67
                    spend: 44
                    churned: 'no'
              positive_unlabeled:
                summary: Positive and unlabelled rows
                value:
                  name: made-up customers
                  supervision:
                    kind: positive_unlabeled
                    column: complained
                    positive: 'yes'
                    design: single_sample
                    prior: 0.4
                  rows:
                  - age: 23
                    spend: 12
                    complained: 'yes'
                  - age: 27
                    spend: 18
                  - age: 31
                    spend: 45
                  - age: 35
                    spend: 20
                    complained: 'yes'
                  - age: 38
                    spend: 9
                    complained: 'yes'
                  - age: 42
                    spend: 52
                  - age: 46
                    spend: 31
                  - age: 49
                    spend: 60
                  - age: 53
                    spend: 38
                  - age: 58
                    spend: 25
                  - age: 62
                    spend: 71
                  - age: 67
                    spend: 44
              annotators:
                summary: The votes of several sources
                value:
                  name: made-up customers
                  supervision:
                    kind: annotators
                    columns:
                    - ann
                    - bo
                    - cy
                  rows:
                  - age: 23
                    spend: 12
                    ann: 'yes'
                    bo: 'yes'
                    cy: 'yes'
                  - age: 27
                    spend: 18
                    ann: 'yes'
                    cy: 'yes'
                  - age: 31
                    spend: 45
                    ann: 'no'
                    bo: 'no'
                    cy: 'yes'
                  - age: 35
                    spend: 20
                    ann: 'yes'
                    bo: 'yes'
                    cy: 'yes'
                  - age: 38
                    spend: 9
                    ann: 'no'
                    bo: 'yes'
                    cy: 'yes'
                  - age: 42
                    spend: 52
                    ann: 'no'
                    bo: 'no'
                  - age: 46
                    spend: 31
                    ann: 'no'
                    bo: 'yes'
                    cy: 'no'
                  - age: 49
                    spend: 60
                    ann: 'no'
                    bo: 'no'
                    cy: 'no'
                  - age: 53
                    spend: 38
                    ann: 'yes'
                    cy: 'yes'
                  - age: 58
                    spend: 25
                    ann: 'no'
                    bo: 'no'
                    cy: 'no'
                  - age: 62
                    spend: 71
                    ann: 'no'
                    bo: 'no'
                  - age: 67
                    spend: 44
                    ann: 'no'
                    bo: 'no'
                    cy: 'no'
              soft_labels:
                summary: Soft labels
                value:
                  name: made-up customers
                  supervision:
                    kind: soft_labels
                    column: p_churn
                    classes:
                    - 'no'
                    - 'yes'
                  rows:
                  - age: 23
                    spend: 12
                    p_churn: 0.9
                  - age: 27
                    spend: 18
                    p_churn: 0.8
                  - age: 31
                    spend: 45
                    p_churn: 0.3
                  - age: 35
                    spend: 20
                    p_churn: 0.7
                  - age: 38
                    spend: 9
                    p_churn: 0.8
                  - age: 42
                    spend: 52
                    p_churn: 0.2
                  - age: 46
                    spend: 31
                    p_churn: 0.4
                  - age: 49
                    spend: 60
                    p_churn: 0.1
                  - age: 53
                    spend: 38
                    p_churn: 0.6
                  - age: 58
                    spend: 25
                    p_churn: 0.3
                  - age: 62
                    spend: 71
                    p_churn: 0.1
                  - age: 67
                    spend: 44
                    p_churn: 0.2
              proportions:
                summary: Bag totals
                value:
                  name: made-up customers
                  supervision:
                    kind: proportions
                    bag_column: shop
                    classes:
                    - 'no'
                    - 'yes'
                    counts:
                      A: 3
                      B: 1
                      C: 1
                  rows:
                  - age: 23
                    spend: 12
                    shop: A
                  - age: 27
                    spend: 18
                    shop: A
                  - age: 31
                    spend: 45
                    shop: A
                  - age: 35
                    spend: 20
                    shop: A
                  - age: 38
                    spend: 9
                    shop: B
                  - age: 42
                    spend: 52
                    shop: B
                  - age: 46
                    spend: 31
                    shop: B
                  - age: 49
                    spend: 60
                    shop: B
                  - age: 53
                    spend: 38
                    shop: C
                  - age: 58
                    spend: 25
                    shop: C
                  - age: 62
                    spend: 71
                    shop: C
                  - age: 67
                    spend: 44
                    shop: C
              mean_operator:
                summary: A supplied mean operator
                value:
                  name: made-up customers
                  supervision:
                    kind: mean_operator
                    classes:
                    - 'no'
                    - 'yes'
                    label_mean: -0.167
                    mu:
                      age: -14.92
                      spend: -19.25
                  rows:
                  - age: 23
                    spend: 12
                  - age: 27
                    spend: 18
                  - age: 31
                    spend: 45
                  - age: 35
                    spend: 20
                  - age: 38
                    spend: 9
                  - age: 42
                    spend: 52
                  - age: 46
                    spend: 31
                  - age: 49
                    spend: 60
                  - age: 53
                    spend: 38
                  - age: 58
                    spend: 25
                  - age: 62
                    spend: 71
                  - age: 67
                    spend: 44
              report:
                summary: 'Overlapping reports, step 1: a report'
                value:
                  name: made-up report
                  rows:
                  - plan: basic
                    churned: 4
                    customers: 6
                  - plan: plus
                    churned: 1
                    customers: 6
              marginals:
                summary: 'Overlapping reports, step 2: the rows, with the report''s id pasted in'
                value:
                  name: made-up customers
                  supervision:
                    kind: marginals
                    reports:
                    - dataset: ds_paste_the_first_id_here
                      key:
                      - plan
                      counts: churned
                      rows: customers
                  rows:
                  - plan: basic
                    shop: A
                  - plan: basic
                    shop: A
                  - plan: plus
                    shop: A
                  - plan: basic
                    shop: A
                  - plan: basic
                    shop: B
                  - plan: plus
                    shop: B
                  - plan: basic
                    shop: B
                  - plan: plus
                    shop: B
                  - plan: plus
                    shop: C
                  - plan: basic
                    shop: C
                  - plan: plus
                    shop: C
                  - plan: plus
                    shop: C
              first_party:
                summary: 'Several parties, step 1: one party''s rows'
                value:
                  name: made-up customers
                  rows:
                  - plan: basic
                    age: 23
                    churned: 'yes'
                  - plan: basic
                    age: 27
                    churned: 'yes'
                  - plan: plus
                    age: 31
                    churned: 'no'
                  - plan: basic
                    age: 35
                    churned: 'yes'
                  - plan: basic
                    age: 38
                    churned: 'yes'
                  - plan: plus
                    age: 42
                    churned: 'no'
                  - plan: basic
                    age: 46
                    churned: 'no'
                  - plan: plus
                    age: 49
                    churned: 'no'
                  - plan: plus
                    age: 53
                    churned: 'yes'
                  - plan: basic
                    age: 58
                    churned: 'no'
                  - plan: plus
                    age: 62
                    churned: 'no'
                  - plan: plus
                    age: 67
                    churned: 'no'
              second_party:
                summary: 'Several parties, step 2: the other''s. POST /v1/models has step 3'
                value:
                  name: made-up customers
                  rows:
                  - plan: basic
                    spend: 12
                    churned: 'yes'
                  - plan: basic
                    spend: 18
                    churned: 'yes'
                  - plan: plus
                    spend: 45
                    churned: 'no'
                  - plan: basic
                    spend: 20
                    churned: 'yes'
                  - plan: basic
                    spend: 9
                    churned: 'yes'
                  - plan: plus
                    spend: 52
                    churned: 'no'
                  - plan: basic
                    spend: 31
                    churned: 'no'
                  - plan: plus
                    spend: 60
                    churned: 'no'
                  - plan: plus
                    spend: 38
                    churned: 'yes'
                  - plan: basic
                    spend: 25
                    churned: 'no'
                  - plan: plus
                    spend: 71
                    churned: 'no'
                  - plan: plus
                    spend: 44
                    churned: 'no'
          application/octet-stream:
            schema:
              type: string
              format: binary
          text/csv:
            schema:
              type: string
            example: 'age,plan,churned

              31,basic,no

              58,plus,yes

              '
      security:
      - key:
        - write
    get:
      tags:
      - datasets
      summary: List Datasets
      description: Newest first.
      operationId: list_datasets
      parameters:
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: Words that must all occur, in any case.
          default: ''
          title: Q
        description: Words that must all occur, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 20
          title: Limit
      - name: starting_after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Starting After
      - name: view
        in: query
        required: false
        schema:
          enum:
          - full
          - summary
          type: string
          description: A summary is small, whatever the size of the resource.
          default: full
          title: View
        description: A summary is small, whatever the size of the resource.
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          title: Status
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from the dataset with this id.
          title: Dataset
        description: Only those made from the dataset with this id.
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from this model.
          title: Model
        description: Only those made from this model.
      - name: verdict
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - sound
            - unchecked
            - caution
            - unreliable
            type: string
          - type: 'null'
          description: For models.
          title: Verdict
        description: For models.
      - name: origin
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - uploaded
            - joined
            - corrected
            - totals
            - output
            - fitted
            - imported
            - copied
            type: string
          - type: 'null'
          description: For datasets and models.
          title: Origin
        description: For datasets and models.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Page_Dataset_'
                - $ref: '#/components/schemas/Page_Summary_'
                title: Response List Datasets
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/datasets/{id}/corrections:
    post:
      tags:
      - datasets
      summary: Correct Dataset
      description: Make a copy of a dataset that holds labels which someone has checked, and whose supervision uses them.
      operationId: correct_dataset
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: The same key and body give the same resource.
          title: Idempotency-Key
        description: The same key and body give the same resource.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CorrectionRequest'
              examples:
              - key: id
                labels:
                  c-17: 'yes'
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/datasets/{id}:
    get:
      tags:
      - datasets
      summary: Get Dataset
      operationId: get_dataset
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
    delete:
      tags:
      - datasets
      summary: Delete Dataset
      description: Refused with 409 while anything uses it.
      operationId: delete_dataset
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '204':
          description: Successful Response
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
    patch:
      tags:
      - datasets
      summary: Rename Dataset
      description: Set its `name`, or replace its `metadata`. A field that is left out stays, and null clears one.
      operationId: rename_dataset
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Naming'
              examples:
              - name: Churn, spring
                metadata:
                  team: growth
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/datasets/{id}/content:
    get:
      tags:
      - datasets
      summary: Download Dataset
      description: In CSV, text that a spreadsheet would run as a formula is made harmless; Parquet is exact.
      operationId: download_dataset
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: format
        in: query
        required: false
        schema:
          enum:
          - csv
          - parquet
          type: string
          default: csv
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            text/csv: {}
            application/vnd.apache.parquet: {}
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/statistics:
    post:
      tags:
      - statistics
      summary: Create Statistic
      description: Estimate the mean operator μ from a dataset and its supervision.
      operationId: create_statistic
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: The same key and body give the same resource.
          title: Idempotency-Key
        description: The same key and body give the same resource.
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/StatisticRequest'
              examples:
              - dataset: ds_5f0c2a9e41b7d3861c04e7aa
                supervision:
                  kind: proportions
                  bag_column: precinct
                  proportions:
                    A: 0.3
                    B: 0.65
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Statistic'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
    get:
      tags:
      - statistics
      summary: List Statistics
      description: Newest first.
      operationId: list_statistics
      parameters:
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: Words that must all occur, in any case.
          default: ''
          title: Q
        description: Words that must all occur, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 20
          title: Limit
      - name: starting_after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Starting After
      - name: view
        in: query
        required: false
        schema:
          enum:
          - full
          - summary
          type: string
          description: A summary is small, whatever the size of the resource.
          default: full
          title: View
        description: A summary is small, whatever the size of the resource.
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          title: Status
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from the dataset with this id.
          title: Dataset
        description: Only those made from the dataset with this id.
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from this model.
          title: Model
        description: Only those made from this model.
      - name: verdict
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - sound
            - unchecked
            - caution
            - unreliable
            type: string
          - type: 'null'
          description: For models.
          title: Verdict
        description: For models.
      - name: origin
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - uploaded
            - joined
            - corrected
            - totals
            - output
            - fitted
            - imported
            - copied
            type: string
          - type: 'null'
          description: For datasets and models.
          title: Origin
        description: For datasets and models.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Page_Statistic_'
                - $ref: '#/components/schemas/Page_Summary_'
                title: Response List Statistics
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/statistics/{id}:
    get:
      tags:
      - statistics
      summary: Get Statistic
      operationId: get_statistic
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Statistic'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
    delete:
      tags:
      - statistics
      summary: Delete Statistic
      description: Refused with 409 while anything uses it.
      operationId: delete_statistic
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '204':
          description: Successful Response
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/statistics/{id}/mu:
    get:
      tags:
      - statistics
      summary: Get Mu
      operationId: get_mu
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: bag_means
        in: query
        required: false
        schema:
          type: boolean
          default: false
          title: Bag Means
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Mu'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/statistics/{id}/annotators:
    get:
      tags:
      - statistics
      summary: List Annotators
      description: Each worker, rule or model that voted, the least accurate first. `starting_after` is a source's name.
      operationId: list_annotators
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 1000
          title: Limit
      - name: starting_after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Starting After
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: Words that must all occur, in any case.
          default: ''
          title: Q
        description: Words that must all occur, in any case.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Annotators-Output'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/models:
    post:
      tags:
      - models
      summary: Create Model
      description: Fit a model to a dataset, or to a statistic.
      operationId: create_model
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: The same key and body give the same resource.
          title: Idempotency-Key
        description: The same key and body give the same resource.
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ModelRequest'
            examples:
              dataset:
                summary: A dataset that has its supervision
                value:
                  dataset: ds_paste_the_first_id_here
              peers:
                summary: 'Several parties, step 3: both their datasets'
                value:
                  supervision:
                    kind: peers
                    column: churned
                    shared:
                    - plan
                    datasets:
                    - ds_paste_the_first_id_here
                    - ds_paste_the_second_id_here
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
    get:
      tags:
      - models
      summary: List Models
      description: Newest first.
      operationId: list_models
      parameters:
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: Words that must all occur, in any case.
          default: ''
          title: Q
        description: Words that must all occur, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 20
          title: Limit
      - name: starting_after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Starting After
      - name: view
        in: query
        required: false
        schema:
          enum:
          - full
          - summary
          type: string
          description: A summary is small, whatever the size of the resource.
          default: full
          title: View
        description: A summary is small, whatever the size of the resource.
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          title: Status
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from the dataset with this id.
          title: Dataset
        description: Only those made from the dataset with this id.
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from this model.
          title: Model
        description: Only those made from this model.
      - name: verdict
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - sound
            - unchecked
            - caution
            - unreliable
            type: string
          - type: 'null'
          description: For models.
          title: Verdict
        description: For models.
      - name: origin
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - uploaded
            - joined
            - corrected
            - totals
            - output
            - fitted
            - imported
            - copied
            type: string
          - type: 'null'
          description: For datasets and models.
          title: Origin
        description: For datasets and models.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Page_Model_'
                - $ref: '#/components/schemas/Page_Summary_'
                title: Response List Models
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/models/import:
    post:
      tags:
      - models
      summary: Import Model
      description: Take in a model as another meanmap exported it.
      operationId: import_model
      parameters:
      - name: name
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: In place of `name` in the body, so that an exported file can be sent as it is.
          title: Name
        description: In place of `name` in the body, so that an exported file can be sent as it is.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: The same key and body give the same resource.
          title: Idempotency-Key
        description: The same key and body give the same resource.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ImportRequest'
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/models/{ref}/threshold:
    post:
      tags:
      - models
      summary: Change Threshold
      description: Make a copy of a model of two classes that has another threshold. Nothing is fitted again.
      operationId: change_threshold
      parameters:
      - name: ref
        in: path
        required: true
        schema:
          type: string
          title: Ref
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: The same key and body give the same resource.
          title: Idempotency-Key
        description: The same key and body give the same resource.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CopyRequest'
              examples:
              - threshold: 0.3
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/models/{ref}:
    get:
      tags:
      - models
      summary: Get Model
      operationId: get_model
      parameters:
      - name: ref
        in: path
        required: true
        schema:
          type: string
          title: Ref
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
    delete:
      tags:
      - models
      summary: Delete Model
      description: Refused with 409 while anything uses it.
      operationId: delete_model
      parameters:
      - name: ref
        in: path
        required: true
        schema:
          type: string
          title: Ref
      responses:
        '204':
          description: Successful Response
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
    patch:
      tags:
      - models
      summary: Rename Model
      description: Set its `name`, or replace its `metadata`. A field that is left out stays, and null clears one.
      operationId: rename_model
      parameters:
      - name: ref
        in: path
        required: true
        schema:
          type: string
          title: Ref
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Naming'
              examples:
              - name: Churn, spring
                metadata:
                  team: growth
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/models/{ref}/theta:
    get:
      tags:
      - models
      summary: Get Theta
      operationId: get_theta
      parameters:
      - name: ref
        in: path
        required: true
        schema:
          type: string
          title: Ref
      - name: top
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            maximum: 2147483648
            minimum: 1
          - type: 'null'
          description: 'Give only this many features: those that typically move a score most, largest first.'
          title: Top
        description: 'Give only this many features: those that typically move a score most, largest first.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Theta'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/models/{ref}/export:
    get:
      tags:
      - models
      summary: Export Model
      description: JSON is for an import or `meanmap.load`. ONNX is one graph from the columns to the predictions.
      operationId: export_model
      parameters:
      - name: ref
        in: path
        required: true
        schema:
          type: string
          title: Ref
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - onnx
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Export'
            application/octet-stream: {}
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/evaluations:
    post:
      tags:
      - evaluations
      summary: Create Evaluation
      description: 'Measure a model on held-out rows with clean labels, noisy labels, marked positives or bag totals.


        With `against`, a second model is scored on the same rows, and `comparison` says which is better.'
      operationId: create_evaluation
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: The same key and body give the same resource.
          title: Idempotency-Key
        description: The same key and body give the same resource.
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EvaluationRequest'
              examples:
              - model: churn
                dataset: ds_5f0c2a9e41b7d3861c04e7aa
                supervision:
                  kind: noise_rates
                  column: churned
                  rates:
                    'no': 0.1
                    'yes': 0.2
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evaluation'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
    get:
      tags:
      - evaluations
      summary: List Evaluations
      description: Newest first.
      operationId: list_evaluations
      parameters:
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: Words that must all occur, in any case.
          default: ''
          title: Q
        description: Words that must all occur, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 20
          title: Limit
      - name: starting_after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Starting After
      - name: view
        in: query
        required: false
        schema:
          enum:
          - full
          - summary
          type: string
          description: A summary is small, whatever the size of the resource.
          default: full
          title: View
        description: A summary is small, whatever the size of the resource.
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          title: Status
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from the dataset with this id.
          title: Dataset
        description: Only those made from the dataset with this id.
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from this model.
          title: Model
        description: Only those made from this model.
      - name: verdict
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - sound
            - unchecked
            - caution
            - unreliable
            type: string
          - type: 'null'
          description: For models.
          title: Verdict
        description: For models.
      - name: origin
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - uploaded
            - joined
            - corrected
            - totals
            - output
            - fitted
            - imported
            - copied
            type: string
          - type: 'null'
          description: For datasets and models.
          title: Origin
        description: For datasets and models.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Page_Evaluation_'
                - $ref: '#/components/schemas/Page_Summary_'
                title: Response List Evaluations
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/evaluations/{id}:
    get:
      tags:
      - evaluations
      summary: Get Evaluation
      operationId: get_evaluation
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evaluation'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
    delete:
      tags:
      - evaluations
      summary: Delete Evaluation
      description: Refused with 409 while anything uses it.
      operationId: delete_evaluation
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '204':
          description: Successful Response
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/models/{ref}/explain:
    post:
      tags:
      - models
      summary: Explain
      description: What moved each row's score, for a linear, additive or tree model. It needs the scope `read`.
      operationId: explain
      parameters:
      - name: ref
        in: path
        required: true
        schema:
          type: string
          title: Ref
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ExplanationRequest'
              examples:
              - rows:
                - age: 44
                  plan: plus
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Explanations'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/batch-predictions:
    post:
      tags:
      - batch predictions
      summary: Create Batch Prediction
      description: Score a whole dataset.
      operationId: create_batch_prediction
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: The same key and body give the same resource.
          title: Idempotency-Key
        description: The same key and body give the same resource.
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BatchPredictionRequest'
              examples:
              - model: churn
                dataset: ds_5f0c2a9e41b7d3861c04e7aa
                keep:
                - customer_id
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BatchPrediction'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
    get:
      tags:
      - batch predictions
      summary: List Batch Predictions
      description: Newest first.
      operationId: list_batch_predictions
      parameters:
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: Words that must all occur, in any case.
          default: ''
          title: Q
        description: Words that must all occur, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 20
          title: Limit
      - name: starting_after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Starting After
      - name: view
        in: query
        required: false
        schema:
          enum:
          - full
          - summary
          type: string
          description: A summary is small, whatever the size of the resource.
          default: full
          title: View
        description: A summary is small, whatever the size of the resource.
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          title: Status
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from the dataset with this id.
          title: Dataset
        description: Only those made from the dataset with this id.
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from this model.
          title: Model
        description: Only those made from this model.
      - name: verdict
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - sound
            - unchecked
            - caution
            - unreliable
            type: string
          - type: 'null'
          description: For models.
          title: Verdict
        description: For models.
      - name: origin
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - uploaded
            - joined
            - corrected
            - totals
            - output
            - fitted
            - imported
            - copied
            type: string
          - type: 'null'
          description: For datasets and models.
          title: Origin
        description: For datasets and models.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Page_BatchPrediction_'
                - $ref: '#/components/schemas/Page_Summary_'
                title: Response List Batch Predictions
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/batch-predictions/{id}:
    get:
      tags:
      - batch predictions
      summary: Get Batch Prediction
      operationId: get_batch_prediction
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BatchPrediction'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
    delete:
      tags:
      - batch predictions
      summary: Delete Batch Prediction
      description: Refused with 409 while anything uses it.
      operationId: delete_batch_prediction
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '204':
          description: Successful Response
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/label-audits:
    post:
      tags:
      - label audits
      summary: Create Label Audit
      description: Rank the labels that a model was fitted to, by how likely each is to be wrong.
      operationId: create_label_audit
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: The same key and body give the same resource.
          title: Idempotency-Key
        description: The same key and body give the same resource.
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LabelAuditRequest'
              examples:
              - model: churn
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LabelAudit'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
    get:
      tags:
      - label audits
      summary: List Label Audits
      description: Newest first.
      operationId: list_label_audits
      parameters:
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: Words that must all occur, in any case.
          default: ''
          title: Q
        description: Words that must all occur, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 20
          title: Limit
      - name: starting_after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Starting After
      - name: view
        in: query
        required: false
        schema:
          enum:
          - full
          - summary
          type: string
          description: A summary is small, whatever the size of the resource.
          default: full
          title: View
        description: A summary is small, whatever the size of the resource.
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          title: Status
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from the dataset with this id.
          title: Dataset
        description: Only those made from the dataset with this id.
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from this model.
          title: Model
        description: Only those made from this model.
      - name: verdict
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - sound
            - unchecked
            - caution
            - unreliable
            type: string
          - type: 'null'
          description: For models.
          title: Verdict
        description: For models.
      - name: origin
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - uploaded
            - joined
            - corrected
            - totals
            - output
            - fitted
            - imported
            - copied
            type: string
          - type: 'null'
          description: For datasets and models.
          title: Origin
        description: For datasets and models.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Page_LabelAudit_'
                - $ref: '#/components/schemas/Page_Summary_'
                title: Response List Label Audits
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/label-audits/{id}:
    get:
      tags:
      - label audits
      summary: Get Label Audit
      operationId: get_label_audit
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LabelAudit'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
    delete:
      tags:
      - label audits
      summary: Delete Label Audit
      description: Refused with 409 while anything uses it.
      operationId: delete_label_audit
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '204':
          description: Successful Response
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/group-estimates:
    post:
      tags:
      - group estimates
      summary: Create Group Estimate
      description: Estimate each group's share of each class, in agreement with bag totals or corrected for wrong labels.
      operationId: create_group_estimate
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 255
          - type: 'null'
          description: The same key and body give the same resource.
          title: Idempotency-Key
        description: The same key and body give the same resource.
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/GroupEstimateRequest'
              examples:
              - model: election
                by:
                - race
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GroupEstimate'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
    get:
      tags:
      - group estimates
      summary: List Group Estimates
      description: Newest first.
      operationId: list_group_estimates
      parameters:
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: Words that must all occur, in any case.
          default: ''
          title: Q
        description: Words that must all occur, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 20
          title: Limit
      - name: starting_after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Starting After
      - name: view
        in: query
        required: false
        schema:
          enum:
          - full
          - summary
          type: string
          description: A summary is small, whatever the size of the resource.
          default: full
          title: View
        description: A summary is small, whatever the size of the resource.
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          title: Status
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from the dataset with this id.
          title: Dataset
        description: Only those made from the dataset with this id.
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those made from this model.
          title: Model
        description: Only those made from this model.
      - name: verdict
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - sound
            - unchecked
            - caution
            - unreliable
            type: string
          - type: 'null'
          description: For models.
          title: Verdict
        description: For models.
      - name: origin
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - uploaded
            - joined
            - corrected
            - totals
            - output
            - fitted
            - imported
            - copied
            type: string
          - type: 'null'
          description: For datasets and models.
          title: Origin
        description: For datasets and models.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Page_GroupEstimate_'
                - $ref: '#/components/schemas/Page_Summary_'
                title: Response List Group Estimates
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/group-estimates/{id}:
    get:
      tags:
      - group estimates
      summary: Get Group Estimate
      operationId: get_group_estimate
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GroupEstimate'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
    delete:
      tags:
      - group estimates
      summary: Delete Group Estimate
      description: Refused with 409 while anything uses it.
      operationId: delete_group_estimate
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '204':
          description: Successful Response
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/jobs:
    get:
      tags:
      - jobs
      summary: List Jobs
      description: Newest first. A job stays until what it was to make is deleted.
      operationId: list_jobs
      parameters:
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: Words that must all occur, in any case.
          default: ''
          title: Q
        description: Words that must all occur, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 20
          title: Limit
      - name: starting_after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Starting After
      - name: view
        in: query
        required: false
        schema:
          enum:
          - full
          - summary
          type: string
          description: A summary is small, whatever the size of the resource.
          default: full
          title: View
        description: A summary is small, whatever the size of the resource.
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
            type: string
          - type: 'null'
          title: Status
      - name: kind
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/Kind'
          - type: 'null'
          title: Kind
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Job_'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/jobs/{id}:
    get:
      tags:
      - jobs
      summary: Get Job
      operationId: get_job
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      - name: prefer
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
          title: Prefer
        description: '`wait=N` holds the answer until the work ends, or for N seconds (at most 50).'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/jobs/{id}/cancel:
    post:
      tags:
      - jobs
      summary: Cancel Job
      description: Stop a queued or running job. One that has succeeded or failed gives 409.
      operationId: cancel_job
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/aliases:
    get:
      tags:
      - aliases
      summary: List Aliases
      description: By name.
      operationId: list_aliases
      parameters:
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: Words that must all occur, in any case.
          default: ''
          title: Q
        description: Words that must all occur, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 20
          title: Limit
      - name: starting_after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Starting After
      - name: view
        in: query
        required: false
        schema:
          enum:
          - full
          - summary
          type: string
          description: A summary is small, whatever the size of the resource.
          default: full
          title: View
        description: A summary is small, whatever the size of the resource.
      - name: model
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Alias_'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/aliases/{name}:
    get:
      tags:
      - aliases
      summary: Get Alias
      operationId: get_alias
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alias'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
    put:
      tags:
      - aliases
      summary: Move Alias
      description: Make or move an alias. This replica follows at once, and every other within two seconds.
      operationId: move_alias
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: If-Match
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: If-Match
      - name: If-None-Match
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: With `*`, an alias that exists is left as it is.
          title: If-None-Match
        description: With `*`, an alias that exists is left as it is.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AliasRequest'
              examples:
              - model: mdl_8d41c6f02b9a7e35d1f0c482
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alias'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
    delete:
      tags:
      - aliases
      summary: Delete Alias
      description: Its history goes with it; its model stays.
      operationId: delete_alias
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: If-Match
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: If-Match
      - name: If-None-Match
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: With `*`, an alias that exists is left as it is.
          title: If-None-Match
        description: With `*`, an alias that exists is left as it is.
      responses:
        '204':
          description: Successful Response
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/aliases/{name}/rollback:
    post:
      tags:
      - aliases
      summary: Roll Back Alias
      description: Undo the latest move.
      operationId: roll_back_alias
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: If-Match
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: If-Match
      - name: If-None-Match
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: With `*`, an alias that exists is left as it is.
          title: If-None-Match
        description: With `*`, an alias that exists is left as it is.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alias'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - write
  /v1/aliases/{name}/history:
    get:
      tags:
      - aliases
      summary: Get Alias History
      description: Newest first.
      operationId: get_alias_history
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: q
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: Words that must all occur, in any case.
          default: ''
          title: Q
        description: Words that must all occur, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 20
          title: Limit
      - name: starting_after
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Starting After
      - name: view
        in: query
        required: false
        schema:
          enum:
          - full
          - summary
          type: string
          description: A summary is small, whatever the size of the resource.
          default: full
          title: View
        description: A summary is small, whatever the size of the resource.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Move_'
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
  /v1/models/{ref}/report:
    get:
      tags:
      - models
      summary: Get Report
      description: 'One page that needs no other file: the verdict, what each column does, and the fit to the supervision.'
      operationId: get_report
      parameters:
      - name: ref
        in: path
        required: true
        schema:
          type: string
          title: Ref
      responses:
        '200':
          description: Successful Response
          content:
            text/html:
              schema:
                type: string
        4XX:
          description: Refused.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: Storage is down or full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key:
        - read
components:
  schemas:
    Additive:
      properties:
        name:
          type: string
          const: additive
          title: Name
      additionalProperties: false
      type: object
      required:
      - name
      title: Additive
      description: The score is a sum of a smooth curve for each number, and is linear in the other columns.
    Alias:
      properties:
        name:
          type: string
          title: Name
        model:
          type: string
          title: Model
        etag:
          type: string
          title: Etag
          description: Send it as `If-Match` to be sure that nobody has moved the alias since.
        moved_at:
          type: string
          format: date-time
          title: Moved At
      type: object
      required:
      - name
      - model
      - etag
      - moved_at
      title: Alias
    AliasRequest:
      properties:
        model:
          type: string
          title: Model
          description: A model's id, or another alias, which is resolved now.
        force:
          type: boolean
          title: Force
          description: Move even if the model has other inputs or classes than the one it replaces.
          default: false
        evaluation:
          anyOf:
          - type: string
          - type: 'null'
          title: Evaluation
          description: An evaluation that compares the model with the one it replaces. The move is refused if it is clearly
            worse.
        margin:
          anyOf:
          - type: number
            maximum: 1000000000.0
            minimum: 0.0
          - type: 'null'
          title: Margin
          description: 'With `evaluation`: refuse unless the interval shows that the log-loss is higher by no more than this.'
      additionalProperties: false
      type: object
      required:
      - model
      title: AliasRequest
    AnchorPoints:
      properties:
        name:
          type: string
          const: anchor_points
          title: Name
        quantile:
          type: number
          maximum: 1.0
          minimum: 0.5
          title: Quantile
          description: 'Which row, by the probability of that class: 1 is the highest. A class rarer than 1 − quantile needs
            more.'
          default: 0.97
      additionalProperties: false
      type: object
      required:
      - name
      title: AnchorPoints
      description: Read each class's noise from the prediction for one row that is surely of that class.
    Annotator:
      properties:
        name:
          type: string
          title: Name
        votes:
          type: integer
          title: Votes
        accuracy:
          anyOf:
          - type: number
          - type: 'null'
          title: Accuracy
          description: The estimated share of its votes that are right. Null for a single source with no audit, which cannot
            tell.
        matrix:
          anyOf:
          - additionalProperties:
              additionalProperties:
                type: number
              type: object
            type: object
          - type: 'null'
          title: Matrix
          description: '`matrix[true][voted]`, among the rows on which it voted.'
        audited_votes:
          type: integer
          title: Audited Votes
          description: Its votes on the rows of `audit_column`.
        audited_right:
          type: integer
          title: Audited Right
      type: object
      required:
      - name
      - votes
      - accuracy
      - matrix
      - audited_votes
      - audited_right
      title: Annotator
    Annotators:
      additionalProperties: false
      description: Several sources vote on each row's class. Each may be wrong in its own way, and may abstain.
      examples:
      - abstain:
        - -1
        columns:
        - ann
        - bo
        - rule_7
        kind: annotators
      properties:
        kind:
          const: annotators
          title: Kind
          type: string
        weight_column:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never
            a feature.
          title: Weight Column
        item_column:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: 'Rows with the same value here are about one item, such as a patient, and are held out together in
            every check.

            It is never a feature. It applies where each row has its own label or votes.'
          title: Item Column
        audit_column:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: A column with the true class of some rows, picked at random, and empty elsewhere.
          title: Audit Column
        recheck_column:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: The same for rows that were picked in any other way, such as for looking wrong.
          title: Recheck Column
        columns:
          anyOf:
          - items:
              type: string
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: A column of votes for each source. Give this or `votes`.
          title: Columns
        votes:
          anyOf:
          - $ref: '#/components/schemas/VoteTable'
          - type: 'null'
          default: null
        abstain:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          default: null
          description: The values that mean no vote. An empty cell always does.
          title: Abstain
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          default: null
          description: 'The classes in order; with two, the second is y = +1. A vote for any other is refused. By default
            they are all

            that got a vote, sorted. List them if one is only in the checked rows.'
          title: Classes
      required:
      - kind
      title: Annotators
      type: object
    Annotators-Input:
      properties:
        kind:
          type: string
          const: annotators
          title: Kind
        weight_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Weight Column
          description: A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never
            a feature.
        item_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Item Column
          description: 'Rows with the same value here are about one item, such as a patient, and are held out together in
            every check.

            It is never a feature. It applies where each row has its own label or votes.'
        audit_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Audit Column
          description: A column with the true class of some rows, picked at random, and empty elsewhere.
        recheck_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Recheck Column
          description: The same for rows that were picked in any other way, such as for looking wrong.
        columns:
          anyOf:
          - items:
              type: string
            type: array
            minItems: 1
          - type: 'null'
          title: Columns
          description: A column of votes for each source. Give this or `votes`.
        votes:
          anyOf:
          - $ref: '#/components/schemas/VoteTable'
          - type: 'null'
        abstain:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Abstain
          description: The values that mean no vote. An empty cell always does.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
          description: 'The classes in order; with two, the second is y = +1. A vote for any other is refused. By default
            they are all

            that got a vote, sorted. List them if one is only in the checked rows.'
      additionalProperties: false
      type: object
      required:
      - kind
      title: Annotators
      description: Several sources vote on each row's class. Each may be wrong in its own way, and may abstain.
      examples:
      - abstain:
        - -1
        columns:
        - ann
        - bo
        - rule_7
        kind: annotators
    Annotators-Output:
      properties:
        data:
          items:
            $ref: '#/components/schemas/Annotator'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
        classes:
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
          type: array
          title: Classes
        assumes:
          type: string
          title: Assumes
      type: object
      required:
      - data
      - has_more
      - classes
      - assumes
      title: Annotators
    Audit:
      properties:
        name:
          type: string
          const: audit
          title: Name
      additionalProperties: false
      type: object
      required:
      - name
      title: Audit
      description: Count the errors among the rows that have a value in `audit_column`.
    Auto:
      properties:
        name:
          type: string
          const: auto
          title: Name
      additionalProperties: false
      type: object
      required:
      - name
      title: Auto
      description: '`linear`, unless `additive` or `trees` clearly explains held-out supervision better. `selection` says
        why.'
    Automatic:
      properties:
        name:
          type: string
          const: auto
          title: Name
          default: auto
      additionalProperties: false
      type: object
      title: Automatic
      description: The Mean Map when bags differ in their shares and in nothing else, and otherwise the Regression Mean Map.
    AutomaticNoiseEstimator:
      properties:
        name:
          type: string
          const: auto
          title: Name
      additionalProperties: false
      type: object
      required:
      - name
      title: AutomaticNoiseEstimator
      description: The audit if there is one, else the confident joint.
    BagTotals:
      properties:
        key:
          type: string
          title: Key
        predicted:
          additionalProperties:
            type: number
          type: object
          title: Predicted
        reported:
          additionalProperties:
            anyOf:
            - type: number
            - type: 'null'
          type: object
          title: Reported
          description: Null where the count was withheld.
      type: object
      required:
      - key
      - predicted
      - reported
      title: BagTotals
    BatchPrediction:
      properties:
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        warnings:
          items:
            $ref: '#/components/schemas/Notice'
          type: array
          title: Warnings
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          default: succeeded
        progress:
          type: number
          title: Progress
          description: From 0 to 1.
          default: 1
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
          description: What a running job is doing, in words.
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        timings:
          additionalProperties:
            type: number
          type: object
          title: Timings
          default: {}
        job:
          anyOf:
          - type: string
          - type: 'null'
          title: Job
          description: Null if the resource was created without a job of its own.
        model:
          type: string
          title: Model
        dataset:
          type: string
          title: Dataset
        keep:
          items:
            type: string
          type: array
          title: Keep
        match_totals:
          type: boolean
          title: Match Totals
          default: false
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
        output:
          anyOf:
          - type: string
          - type: 'null'
          title: Output
          description: A dataset of the kept columns, `label`, `score` (or `score_CLASS`) and `probability_CLASS`, row by
            row.
      type: object
      required:
      - id
      - created_at
      - warnings
      - status
      - progress
      - stage
      - error
      - timings
      - job
      - model
      - dataset
      - keep
      - match_totals
      - rows
      - output
      title: BatchPrediction
    BatchPredictionRequest:
      properties:
        model:
          type: string
          title: Model
          description: An id or an alias. An alias is resolved when the request comes in.
        dataset:
          type: string
          title: Dataset
        keep:
          items:
            type: string
          type: array
          title: Keep
          description: Columns to copy into the output, such as ids.
          default: []
        match_totals:
          type: boolean
          title: Match Totals
          description: Whether to shift each bag's scores until its probabilities add up to its known totals.
          default: false
        supervision:
          anyOf:
          - oneOf:
            - $ref: '#/components/schemas/Labels'
            - $ref: '#/components/schemas/Proportions'
            - $ref: '#/components/schemas/NoiseRates'
            - $ref: '#/components/schemas/TransitionMatrix'
            - $ref: '#/components/schemas/UnknownNoise'
            - $ref: '#/components/schemas/PositiveUnlabeled'
            - $ref: '#/components/schemas/MeanOperator'
            - $ref: '#/components/schemas/Peers'
            - $ref: '#/components/schemas/Marginals'
            - $ref: '#/components/schemas/Annotators-Input'
            - $ref: '#/components/schemas/SoftLabels'
            discriminator:
              propertyName: kind
              mapping:
                annotators: '#/components/schemas/Annotators-Input'
                labels: '#/components/schemas/Labels'
                marginals: '#/components/schemas/Marginals'
                mean_operator: '#/components/schemas/MeanOperator'
                noise_rates: '#/components/schemas/NoiseRates'
                peers: '#/components/schemas/Peers'
                positive_unlabeled: '#/components/schemas/PositiveUnlabeled'
                proportions: '#/components/schemas/Proportions'
                soft_labels: '#/components/schemas/SoftLabels'
                transition_matrix: '#/components/schemas/TransitionMatrix'
                unknown_noise: '#/components/schemas/UnknownNoise'
          - type: 'null'
          title: Supervision
          description: Those totals. By default the model's own if it was fitted to this dataset, and otherwise the dataset's.
      additionalProperties: false
      type: object
      required:
      - model
      - dataset
      title: BatchPredictionRequest
    Bound:
      properties:
        excess_risk:
          type: number
          title: Excess Risk
          description: The most by which the true loss exceeds the corrected training loss.
        confidence:
          type: number
          title: Confidence
          default: 0.95
        vacuous:
          type: boolean
          title: Vacuous
          description: Whether that is more than the whole loss of a model that knows nothing.
      type: object
      required:
      - excess_risk
      - vacuous
      title: Bound
    CategoryColumn:
      properties:
        name:
          type: string
          pattern: \S
          title: Name
        flags_missing:
          type: boolean
          title: Flags Missing
          description: Whether an indicator marks the rows that have no value. It comes last among the column's indicators.
          default: false
        missing:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Missing
          description: The spellings of a missing value, if not the usual ones.
        type:
          type: string
          const: category
          title: Type
        levels:
          items:
            type: string
          type: array
          title: Levels
        pools_rare:
          type: boolean
          title: Pools Rare
          description: Whether one more indicator, after those of `levels`, stands for all the levels that are not named.
          default: false
      additionalProperties: false
      type: object
      required:
      - name
      - type
      - levels
      title: CategoryColumn
      description: An indicator for each level.
    ColumnContribution:
      properties:
        name:
          type: string
          title: Name
        contribution:
          type: number
          title: Contribution
        features:
          items:
            $ref: '#/components/schemas/FeatureContribution'
          type: array
          title: Features
          description: The five words of a text, or places of a vector, that added most. Empty for other columns.
      type: object
      required:
      - name
      - contribution
      - features
      title: ColumnContribution
    ColumnSummary:
      properties:
        name:
          type: string
          title: Name
        type:
          type: string
          enum:
          - number
          - boolean
          - category
          - date
          - text
          - vector
          - sparse
          - image
          title: Type
        missing:
          type: integer
          title: Missing
        levels:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Levels
          description: A category's levels, unless it has very many.
        width:
          anyOf:
          - type: integer
          - type: 'null'
          title: Width
          description: A vector's length.
      type: object
      required:
      - name
      - type
      - missing
      title: ColumnSummary
    Comparison:
      properties:
        log_loss:
          type: number
          title: Log Loss
          description: The log-loss of the model named in `against`.
        log_loss_difference:
          $ref: '#/components/schemas/Difference'
          description: The model's log-loss minus that one. Below 0, the model is better.
        better:
          anyOf:
          - type: string
          - type: 'null'
          title: Better
          description: The id of the better model. Null if the interval holds 0, or is null.
      type: object
      required:
      - log_loss
      - log_loss_difference
      - better
      title: Comparison
    ConfidentJoint:
      properties:
        name:
          type: string
          const: confident_joint
          title: Name
      additionalProperties: false
      type: object
      required:
      - name
      title: ConfidentJoint
      description: Count the errors among the rows that a model is confident of, then refit the matrix by likelihood.
    Convergence:
      properties:
        converged:
          type: boolean
          title: Converged
        iterations:
          type: integer
          title: Iterations
        objective:
          type: number
          title: Objective
          description: The penalised risk at the end.
        gradient_norm:
          anyOf:
          - type: number
          - type: 'null'
          title: Gradient Norm
        history:
          items:
            type: number
          type: array
          title: History
          description: The objective as the solver went, thinned if long.
          default: []
      type: object
      required:
      - converged
      - iterations
      - objective
      title: Convergence
    CopyRequest:
      properties:
        threshold:
          anyOf:
          - type: number
            exclusiveMaximum: 1.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Threshold
          description: Predict the second class where its probability is at least this. With null, predict the likelier class.
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
          description: Up to 255 characters on one line. It need not be unique. By default it is taken from the file or the
            dataset.
        metadata:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Metadata
          description: Any JSON object of your own, of up to 4,096 bytes.
      additionalProperties: false
      type: object
      required:
      - threshold
      title: CopyRequest
      description: By default the copy has the model's metadata, and its name with the threshold added.
    Corrected:
      properties:
        of:
          type: string
          title: Of
          description: The dataset that this is a copy of.
        original:
          type: string
          title: Original
          description: The original dataset, before any round of corrections.
        column:
          type: string
          title: Column
          description: Where the checked labels are.
        rows:
          type: integer
          title: Rows
          description: How many rows got a checked label in this round.
        random:
          type: boolean
          title: Random
      type: object
      required:
      - of
      - original
      - column
      - rows
      - random
      title: Corrected
    CorrectionRequest:
      properties:
        key:
          anyOf:
          - type: string
          - type: 'null'
          title: Key
          description: The dataset's column of ids. An id may cover several rows. By default the ids are row numbers, from
            0.
        labels:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: object
            minProperties: 1
          - type: 'null'
          title: Labels
          description: The true class, by id.
        table:
          anyOf:
          - $ref: '#/components/schemas/CorrectionTable'
          - type: 'null'
          description: The same as an uploaded table.
        random:
          type: boolean
          title: Random
          description: Whether the rows were picked at random. Only then do they measure the noise.
          default: false
        supervision:
          anyOf:
          - oneOf:
            - $ref: '#/components/schemas/Labels'
            - $ref: '#/components/schemas/Proportions'
            - $ref: '#/components/schemas/NoiseRates'
            - $ref: '#/components/schemas/TransitionMatrix'
            - $ref: '#/components/schemas/UnknownNoise'
            - $ref: '#/components/schemas/PositiveUnlabeled'
            - $ref: '#/components/schemas/MeanOperator'
            - $ref: '#/components/schemas/Peers'
            - $ref: '#/components/schemas/Marginals'
            - $ref: '#/components/schemas/Annotators-Input'
            - $ref: '#/components/schemas/SoftLabels'
            discriminator:
              propertyName: kind
              mapping:
                annotators: '#/components/schemas/Annotators-Input'
                labels: '#/components/schemas/Labels'
                marginals: '#/components/schemas/Marginals'
                mean_operator: '#/components/schemas/MeanOperator'
                noise_rates: '#/components/schemas/NoiseRates'
                peers: '#/components/schemas/Peers'
                positive_unlabeled: '#/components/schemas/PositiveUnlabeled'
                proportions: '#/components/schemas/Proportions'
                soft_labels: '#/components/schemas/SoftLabels'
                transition_matrix: '#/components/schemas/TransitionMatrix'
                unknown_noise: '#/components/schemas/UnknownNoise'
          - type: 'null'
          title: Supervision
          description: What is known of the labels so far. The dataset's own by default.
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
          description: Up to 255 characters on one line. It need not be unique. By default it is taken from the file or the
            dataset.
        metadata:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Metadata
          description: Any JSON object of your own, of up to 4,096 bytes.
      additionalProperties: false
      type: object
      title: CorrectionRequest
      description: Exactly one of `labels` and `table`. Include the labels that were checked and found right.
    CorrectionTable:
      properties:
        dataset:
          type: string
          title: Dataset
        label:
          type: string
          title: Label
          description: Its column of true classes. A row where that is empty was not checked.
          default: correct_label
        key:
          anyOf:
          - type: string
          - type: 'null'
          title: Key
          description: Its column of ids. By default that is named as in the dataset, or is `row` for row numbers.
      additionalProperties: false
      type: object
      required:
      - dataset
      title: CorrectionTable
    Dataset:
      properties:
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        warnings:
          items:
            $ref: '#/components/schemas/Notice'
          type: array
          title: Warnings
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
        metadata:
          additionalProperties: true
          type: object
          title: Metadata
          default: {}
        rows:
          type: integer
          title: Rows
        columns:
          items:
            $ref: '#/components/schemas/ColumnSummary'
          type: array
          title: Columns
        supervision:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Supervision
        read_as:
          anyOf:
          - $ref: '#/components/schemas/ReadAs'
          - type: 'null'
          description: Every decision made in reading the file. Null for a joined or corrected dataset.
        concat:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Concat
        corrections:
          anyOf:
          - $ref: '#/components/schemas/Corrected'
          - type: 'null'
      type: object
      required:
      - id
      - created_at
      - warnings
      - name
      - metadata
      - rows
      - columns
      - supervision
      - read_as
      - concat
      - corrections
      title: Dataset
    DatasetRequest:
      additionalProperties: false
      description: Exactly one of `rows` and `concat`.
      properties:
        name:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Up to 255 characters on one line. It need not be unique. By default it is taken from the file or the
            dataset.
          title: Name
        metadata:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          description: Any JSON object of your own, of up to 4,096 bytes.
          title: Metadata
        supervision:
          anyOf:
          - discriminator:
              mapping:
                annotators: '#/components/schemas/Annotators'
                labels: '#/components/schemas/Labels'
                marginals: '#/components/schemas/Marginals'
                mean_operator: '#/components/schemas/MeanOperator'
                noise_rates: '#/components/schemas/NoiseRates'
                peers: '#/components/schemas/Peers'
                positive_unlabeled: '#/components/schemas/PositiveUnlabeled'
                proportions: '#/components/schemas/Proportions'
                soft_labels: '#/components/schemas/SoftLabels'
                transition_matrix: '#/components/schemas/TransitionMatrix'
                unknown_noise: '#/components/schemas/UnknownNoise'
              propertyName: kind
            oneOf:
            - $ref: '#/components/schemas/Labels'
            - $ref: '#/components/schemas/Proportions'
            - $ref: '#/components/schemas/NoiseRates'
            - $ref: '#/components/schemas/TransitionMatrix'
            - $ref: '#/components/schemas/UnknownNoise'
            - $ref: '#/components/schemas/PositiveUnlabeled'
            - $ref: '#/components/schemas/MeanOperator'
            - $ref: '#/components/schemas/Peers'
            - $ref: '#/components/schemas/Marginals'
            - $ref: '#/components/schemas/Annotators'
            - $ref: '#/components/schemas/SoftLabels'
          - type: 'null'
          default: null
          description: The default for every request that names this dataset.
          title: Supervision
        options:
          $ref: '#/components/schemas/ReadOptions'
          default:
            format: null
            encoding: null
            separator: null
            decimal: null
            date_order: null
            header: null
            header_row: null
            data_row: null
            sheet: null
            pad_rows: false
            explode: null
            missing: null
            bounds: null
            types: {}
            totals: null
        rows:
          anyOf:
          - items:
              additionalProperties: true
              type: object
            type: array
          - type: 'null'
          default: null
          title: Rows
        concat:
          anyOf:
          - items:
              type: string
            maxItems: 10000
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: Ids of datasets with the same columns, to be joined in this order without copying.
          title: Concat
      title: DatasetRequest
      type: object
    Difference:
      properties:
        value:
          type: number
          title: Value
        low:
          anyOf:
          - type: number
          - type: 'null'
          title: Low
          description: The ends of a paired 95% interval. Null below 5 rows or bags.
        high:
          anyOf:
          - type: number
          - type: 'null'
          title: High
      type: object
      required:
      - value
      - low
      - high
      title: Difference
    Edges:
      properties:
        name:
          type: string
          const: edges
          title: Name
          default: edges
        edges:
          items:
            prefixItems:
            - anyOf:
              - type: string
              - type: integer
            - anyOf:
              - type: string
              - type: integer
            - type: number
              maximum: 1000000000000.0
              minimum: 0.0
            type: array
            maxItems: 3
            minItems: 3
          type: array
          minItems: 1
          title: Edges
          description: Two bag keys and a weight each. Edges are undirected, and used exactly as given.
      additionalProperties: false
      type: object
      required:
      - edges
      title: Edges
      description: Similarities that you know, such as which districts adjoin.
    Evaluation:
      properties:
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        warnings:
          items:
            $ref: '#/components/schemas/Notice'
          type: array
          title: Warnings
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          default: succeeded
        progress:
          type: number
          title: Progress
          description: From 0 to 1.
          default: 1
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
          description: What a running job is doing, in words.
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        timings:
          additionalProperties:
            type: number
          type: object
          title: Timings
          default: {}
        job:
          anyOf:
          - type: string
          - type: 'null'
          title: Job
          description: Null if the resource was created without a job of its own.
        model:
          type: string
          title: Model
        against:
          anyOf:
          - type: string
          - type: 'null'
          title: Against
        dataset:
          type: string
          title: Dataset
        supervision:
          additionalProperties: true
          type: object
          title: Supervision
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
          description: How many rows the supervision covers.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
        threshold:
          anyOf:
          - type: number
          - type: 'null'
          title: Threshold
          description: The model's own threshold, at which its predictions were measured.
        metrics:
          anyOf:
          - $ref: '#/components/schemas/Metrics'
          - type: 'null'
          description: Corrected for the supervision. One that is null has a warning that says why.
        confusion:
          anyOf:
          - additionalProperties:
              additionalProperties:
                $ref: '#/components/schemas/Metric'
              type: object
            type: object
          - type: 'null'
          title: Confusion
          description: '`confusion[true][predicted]`, as shares of all the rows, corrected for the supervision.'
        precision_recall:
          anyOf:
          - items:
              $ref: '#/components/schemas/Point'
            type: array
          - type: 'null'
          title: Precision Recall
          description: 'With two classes: about 50 points of the curve from the highest threshold down. Null if `metrics`
            is withheld.'
        best_f1:
          anyOf:
          - $ref: '#/components/schemas/Point'
          - type: 'null'
          description: The point with the best F1 of all thresholds. It was chosen on these rows, so they flatter it a little.
        assumes:
          anyOf:
          - type: string
          - type: 'null'
          title: Assumes
          description: What the metrics and their intervals rest on.
        agreement:
          anyOf:
          - type: number
          - type: 'null'
          title: Agreement
          description: 'With a label on each row: the share of predictions that match it, uncorrected.'
        accuracy_bounds:
          anyOf:
          - $ref: '#/components/schemas/Range'
          - type: 'null'
          description: 'With bags: bounds on the accuracy on these rows, which need no assumption.'
        log_loss:
          anyOf:
          - $ref: '#/components/schemas/LogLoss'
          - type: 'null'
          description: Given even where the metrics are withheld.
        totals:
          anyOf:
          - additionalProperties:
              $ref: '#/components/schemas/Total'
            type: object
          - type: 'null'
          title: Totals
          description: By class, over all the rows. With noisy labels they count labels, and the prediction allows for the
            noise.
        worst_bags:
          anyOf:
          - items:
              $ref: '#/components/schemas/BagTotals'
            type: array
          - type: 'null'
          title: Worst Bags
          description: 'With bags: up to 10 whose counts the model misses by most.'
        comparison:
          anyOf:
          - $ref: '#/components/schemas/Comparison'
          - type: 'null'
          description: With `against`.
      type: object
      required:
      - id
      - created_at
      - warnings
      - status
      - progress
      - stage
      - error
      - timings
      - job
      - model
      - against
      - dataset
      - supervision
      - rows
      - classes
      - threshold
      - metrics
      - confusion
      - precision_recall
      - best_f1
      - assumes
      - agreement
      - accuracy_bounds
      - log_loss
      - totals
      - worst_bags
      - comparison
      title: Evaluation
    EvaluationRequest:
      properties:
        model:
          type: string
          title: Model
          description: An id or an alias. An alias is resolved when the request comes in.
        dataset:
          type: string
          title: Dataset
          description: Rows that the model has not seen.
        supervision:
          anyOf:
          - oneOf:
            - $ref: '#/components/schemas/Labels'
            - $ref: '#/components/schemas/Proportions'
            - $ref: '#/components/schemas/NoiseRates'
            - $ref: '#/components/schemas/TransitionMatrix'
            - $ref: '#/components/schemas/UnknownNoise'
            - $ref: '#/components/schemas/PositiveUnlabeled'
            - $ref: '#/components/schemas/MeanOperator'
            - $ref: '#/components/schemas/Peers'
            - $ref: '#/components/schemas/Marginals'
            - $ref: '#/components/schemas/Annotators-Input'
            - $ref: '#/components/schemas/SoftLabels'
            discriminator:
              propertyName: kind
              mapping:
                annotators: '#/components/schemas/Annotators-Input'
                labels: '#/components/schemas/Labels'
                marginals: '#/components/schemas/Marginals'
                mean_operator: '#/components/schemas/MeanOperator'
                noise_rates: '#/components/schemas/NoiseRates'
                peers: '#/components/schemas/Peers'
                positive_unlabeled: '#/components/schemas/PositiveUnlabeled'
                proportions: '#/components/schemas/Proportions'
                soft_labels: '#/components/schemas/SoftLabels'
                transition_matrix: '#/components/schemas/TransitionMatrix'
                unknown_noise: '#/components/schemas/UnknownNoise'
          - type: 'null'
          title: Supervision
          description: The dataset's own by default. It need not be of the kind that the model learnt from.
        against:
          anyOf:
          - type: string
          - type: 'null'
          title: Against
          description: A second model, of the same classes, to compare with on the same rows. An id or an alias.
      additionalProperties: false
      type: object
      required:
      - model
      - dataset
      title: EvaluationRequest
    Explanation:
      properties:
        label:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
          title: Label
        class:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
          title: Class
          description: The class that `score` is for.
        score:
          type: number
          title: Score
        base:
          type: number
          title: Base
        columns:
          items:
            $ref: '#/components/schemas/ColumnContribution'
          type: array
          title: Columns
          description: The 20 that moved the score most, the largest first.
        others:
          type: number
          title: Others
          description: What the remaining columns added.
      type: object
      required:
      - label
      - class
      - score
      - base
      - columns
      - others
      title: Explanation
      description: '`base`, the columns'' contributions and `others` add up to `score`.'
    ExplanationRequest:
      properties:
        rows:
          items:
            additionalProperties: true
            type: object
          type: array
          minItems: 1
          title: Rows
          description: As in a prediction, and at most 1,000.
        class:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
          - type: 'null'
          title: Class
          description: Whose score to explain. By default the second of two classes, or else each row's predicted class.
      additionalProperties: false
      type: object
      required:
      - rows
      title: ExplanationRequest
    Explanations:
      properties:
        model:
          type: string
          title: Model
        explanations:
          items:
            $ref: '#/components/schemas/Explanation'
          type: array
          title: Explanations
        warnings:
          items:
            $ref: '#/components/schemas/Notice'
          type: array
          title: Warnings
      type: object
      required:
      - model
      - explanations
      - warnings
      title: Explanations
    Export:
      properties:
        format:
          type: string
          const: meanmap-model
          title: Format
        version:
          type: integer
          enum:
          - 1
          - 2
          title: Version
        classes:
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
          type: array
          minItems: 2
          title: Classes
        link:
          anyOf:
          - type: string
            enum:
            - logistic
            - square
            - matsushita
          - type: 'null'
          title: Link
        encoder:
          additionalProperties: true
          type: object
          title: Encoder
        layers:
          anyOf:
          - items:
              $ref: '#/components/schemas/Layer'
            type: array
            minItems: 1
          - type: 'null'
          title: Layers
          description: In version 1, which is what a `linear` or `mlp` model is exported as, unless it has a threshold.
        architecture:
          anyOf:
          - type: string
          - type: 'null'
          title: Architecture
          description: In version 2, which is for whatever version 1 cannot hold.
        arrays:
          anyOf:
          - additionalProperties:
              items: {}
              type: array
            type: object
          - type: 'null'
          title: Arrays
          description: 'In version 2: what that architecture needs, by name, as nested lists of numbers.'
        threshold:
          anyOf:
          - type: number
            exclusiveMaximum: 1.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Threshold
          description: 'In version 2: the second class is predicted where its probability is at least this.'
      additionalProperties: false
      type: object
      required:
      - format
      - version
      - classes
      - link
      - encoder
      title: Export
      description: A whole model. In version 1, encode a row and apply the layers in turn, with a ReLU between each two.
    Failure:
      properties:
        type:
          type: string
          title: Type
          default: about:blank
        title:
          type: string
          title: Title
        status:
          anyOf:
          - type: integer
          - type: 'null'
          title: Status
        code:
          type: string
          title: Code
          description: Stable, for programs to match on.
        detail:
          type: string
          title: Detail
          description: The cause and the remedy.
        errors:
          items:
            $ref: '#/components/schemas/Place'
          type: array
          title: Errors
          default: []
      type: object
      required:
      - title
      - code
      - detail
      title: Failure
      description: 'A problem as data: an answer''s body (RFC 9457), or the `error` of a job.'
    FeatureContribution:
      properties:
        name:
          type: string
          title: Name
        contribution:
          type: number
          title: Contribution
      type: object
      required:
      - name
      - contribution
      title: FeatureContribution
    Features:
      properties:
        include:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Include
        exclude:
          items:
            type: string
          type: array
          title: Exclude
        types:
          additionalProperties:
            type: string
            enum:
            - number
            - boolean
            - category
            - date
            - text
            - vector
            - sparse
            - image
          type: object
          title: Types
        crosses:
          anyOf:
          - items:
              items:
                type: string
              type: array
              minItems: 2
            type: array
            maxItems: 4096
          - type: 'null'
          title: Crosses
          description: Each adds an indicator for every combination of these columns' levels. They are read as categories.
        embed:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Embed
          description: Add a pretrained sentence embedding of each of these columns to its words. They are read as text.
        image_size:
          anyOf:
          - type: integer
            maximum: 256.0
            minimum: 8.0
          - type: 'null'
          title: Image Size
          description: Larger images are shrunk to the area of a square of this side, which is 64 by default.
      additionalProperties: false
      type: object
      title: Features
      description: By default, every column that the supervision does not use.
    FileOptions:
      additionalProperties: false
      description: Overrides for what is otherwise detected in one file.
      properties:
        format:
          anyOf:
          - enum:
            - csv
            - json
            - parquet
            - arrow
            - xlsx
            - svmlight
            - numpy
            type: string
          - type: 'null'
          default: null
          title: Format
        encoding:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Such as `utf-8`, `utf-16` or `cp1250`.
          title: Encoding
        separator:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: One character, or `tab` or `space`.
          title: Separator
        decimal:
          anyOf:
          - enum:
            - .
            - ','
            type: string
          - additionalProperties:
              enum:
              - .
              - ','
              type: string
            type: object
          - type: 'null'
          default: null
          description: The decimal mark, for the file or by column.
          title: Decimal
        date_order:
          anyOf:
          - enum:
            - day_first
            - month_first
            type: string
          - additionalProperties:
              enum:
              - day_first
              - month_first
              type: string
            type: object
          - type: 'null'
          default: null
          description: How to read 01/02/2024, for the file or by column.
          title: Date Order
        header:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          description: False if no line names the columns.
          title: Header
        header_row:
          anyOf:
          - maximum: 10000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: The line that names the columns, from 1.
          title: Header Row
        data_row:
          anyOf:
          - maximum: 10000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: The line at which the data starts, from 1.
          title: Data Row
        sheet:
          anyOf:
          - type: string
          - minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: A sheet's name, or its position from 1.
          title: Sheet
        pad_rows:
          default: false
          description: True if a row may leave out its last cells, which are then missing.
          title: Pad Rows
          type: boolean
        explode:
          anyOf:
          - maxLength: 1000
            minLength: 1
            type: string
          - items:
              maxLength: 1000
              minLength: 1
              type: string
            maxItems: 16
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: A path such as `annotations.result`, or several. Each element of every list along it becomes a row.
          title: Explode
        missing:
          anyOf:
          - items:
              maxLength: 100
              type: string
            maxItems: 100
            type: array
          - additionalProperties:
              items:
                maxLength: 100
                type: string
              maxItems: 100
              type: array
            type: object
          - type: 'null'
          default: null
          description: 'The spellings of a missing value, for the file or by column, in place of the usual ones.


            An empty cell is always missing.'
          title: Missing
        bounds:
          anyOf:
          - type: boolean
          - additionalProperties:
              type: boolean
            type: object
          - type: 'null'
          default: null
          description: Whether `2,500-` and `250,000+` are the ends of a range, and count as 2500 and 250000; also by column.
          title: Bounds
        types:
          additionalProperties:
            enum:
            - number
            - boolean
            - category
            - date
            - text
            - vector
            - sparse
            - image
            type: string
          title: Types
          type: object
      title: FileOptions
      type: object
    Finding:
      properties:
        code:
          type: string
          title: Code
          description: Stable, for programs to match on.
        level:
          type: string
          enum:
          - unreliable
          - caution
          - good
          - note
          title: Level
        detail:
          type: string
          title: Detail
      type: object
      required:
      - code
      - level
      - detail
      title: Finding
    Gaussian:
      properties:
        name:
          type: string
          const: gaussian
          title: Name
          default: gaussian
        scale:
          type: number
          maximum: 1000000.0
          minimum: 1.0e-06
          title: Scale
          description: The distance at which similarity falls to 1/e, as a multiple of the median distance between bags.
          default: 1
        neighbors:
          anyOf:
          - type: integer
            maximum: 200.0
            minimum: 1.0
          - type: 'null'
          title: Neighbors
          description: Link each bag to this many nearest only. By default all pairs are linked up to 3,000 bags, and 10 beyond.
      additionalProperties: false
      type: object
      title: Gaussian
      description: Bags are alike when their mean rows are close.
    Group:
      additionalProperties: false
      description: Some rows of one class, added up.
      properties:
        label:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
          title: Label
        block:
          anyOf:
          - items:
              anyOf:
              - type: string
              - type: 'null'
            type: array
          - type: 'null'
          default: null
          description: For `rados`, the rows' bin in each shared column. Null for the class's rows that are in no other group.
          title: Block
        rows:
          maximum: 1000000000000000
          minimum: 1
          title: Rows
          type: integer
        sums:
          description: 'Of each feature: first every number, in the order of `columns`, and then every column''s indicators.'
          items:
            maximum: 1.0e+30
            minimum: -1.0e+30
            type: number
          title: Sums
          type: array
      required:
      - label
      - rows
      - sums
      title: Group
      type: object
    Group-Input:
      properties:
        label:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
          title: Label
        block:
          anyOf:
          - items:
              anyOf:
              - type: string
              - type: 'null'
            type: array
          - type: 'null'
          title: Block
          description: For `rados`, the rows' bin in each shared column. Null for the class's rows that are in no other group.
        rows:
          type: integer
          maximum: 1000000000000000.0
          minimum: 1.0
          title: Rows
        sums:
          items:
            type: number
            maximum: 1.0e+30
            minimum: -1.0e+30
          type: array
          title: Sums
          description: 'Of each feature: first every number, in the order of `columns`, and then every column''s indicators.'
      additionalProperties: false
      type: object
      required:
      - label
      - rows
      - sums
      title: Group
      description: Some rows of one class, added up.
    Group-Output:
      properties:
        values:
          additionalProperties:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
            - type: 'null'
          type: object
          title: Values
          description: By column. Null stands for an empty cell.
        rows:
          type: number
          title: Rows
        shares:
          additionalProperties:
            $ref: '#/components/schemas/Share'
          type: object
          title: Shares
          description: By class.
      type: object
      required:
      - values
      - rows
      - shares
      title: Group
    GroupEstimate:
      properties:
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        warnings:
          items:
            $ref: '#/components/schemas/Notice'
          type: array
          title: Warnings
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          default: succeeded
        progress:
          type: number
          title: Progress
          description: From 0 to 1.
          default: 1
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
          description: What a running job is doing, in words.
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        timings:
          additionalProperties:
            type: number
          type: object
          title: Timings
          default: {}
        job:
          anyOf:
          - type: string
          - type: 'null'
          title: Job
          description: Null if the resource was created without a job of its own.
        model:
          type: string
          title: Model
        by:
          items:
            type: string
          type: array
          title: By
        dataset:
          type: string
          title: Dataset
        supervision:
          additionalProperties: true
          type: object
          title: Supervision
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
        groups:
          anyOf:
          - items:
              $ref: '#/components/schemas/Group-Output'
            type: array
          - type: 'null'
          title: Groups
        assumes:
          anyOf:
          - type: string
          - type: 'null'
          title: Assumes
        output:
          anyOf:
          - type: string
          - type: 'null'
          title: Output
          description: 'With bags, a dataset with a line per bag and group: the bag''s key, the `by` columns, `rows` and `share_CLASS`.'
      type: object
      required:
      - id
      - created_at
      - warnings
      - status
      - progress
      - stage
      - error
      - timings
      - job
      - model
      - by
      - dataset
      - supervision
      - rows
      - groups
      - assumes
      - output
      title: GroupEstimate
    GroupEstimateRequest:
      properties:
        model:
          type: string
          title: Model
          description: An id or an alias. An alias is resolved when the request comes in.
        by:
          items:
            type: string
          type: array
          maxItems: 8
          minItems: 1
          title: By
          description: The columns whose values make the groups.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: By default, the one that the model was fitted to.
        supervision:
          anyOf:
          - oneOf:
            - $ref: '#/components/schemas/Labels'
            - $ref: '#/components/schemas/Proportions'
            - $ref: '#/components/schemas/NoiseRates'
            - $ref: '#/components/schemas/TransitionMatrix'
            - $ref: '#/components/schemas/UnknownNoise'
            - $ref: '#/components/schemas/PositiveUnlabeled'
            - $ref: '#/components/schemas/MeanOperator'
            - $ref: '#/components/schemas/Peers'
            - $ref: '#/components/schemas/Marginals'
            - $ref: '#/components/schemas/Annotators-Input'
            - $ref: '#/components/schemas/SoftLabels'
            discriminator:
              propertyName: kind
              mapping:
                annotators: '#/components/schemas/Annotators-Input'
                labels: '#/components/schemas/Labels'
                marginals: '#/components/schemas/Marginals'
                mean_operator: '#/components/schemas/MeanOperator'
                noise_rates: '#/components/schemas/NoiseRates'
                peers: '#/components/schemas/Peers'
                positive_unlabeled: '#/components/schemas/PositiveUnlabeled'
                proportions: '#/components/schemas/Proportions'
                soft_labels: '#/components/schemas/SoftLabels'
                transition_matrix: '#/components/schemas/TransitionMatrix'
                unknown_noise: '#/components/schemas/UnknownNoise'
          - type: 'null'
          title: Supervision
          description: Bag totals, or labels. By default the model's own, or with another `dataset` that dataset's own.
      additionalProperties: false
      type: object
      required:
      - model
      - by
      title: GroupEstimateRequest
    Groups:
      properties:
        name:
          type: string
          minLength: 1
          title: Name
          description: What to call the feature whose levels are the groups. No other column is a feature unless `features`
            names it.
          default: group
        counts:
          anyOf:
          - type: string
          - additionalProperties:
              type: string
            type: object
            minProperties: 1
          - items:
              type: string
            type: array
            minItems: 1
          - type: 'null'
          title: Counts
          description: The column that counts each group. In a list, each column has the name of its group.
        proportions:
          anyOf:
          - type: string
          - additionalProperties:
              type: string
            type: object
            minProperties: 1
          - items:
              type: string
            type: array
            minItems: 1
          - type: 'null'
          title: Proportions
          description: The column that holds each group's share of `size`.
        size:
          anyOf:
          - type: string
          - type: 'null'
          title: Size
          description: The column that counts everyone in the bag.
        rest:
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
          title: Rest
          description: The group of those in `size` who are in no other. It is "other" for counts, and beside a single share.
      additionalProperties: false
      type: object
      title: Groups
      description: The dataset has a row for each bag, and a column for each group. Give either `counts` or `proportions`.
    Health:
      properties:
        status:
          type: string
          const: ok
          title: Status
          default: ok
      type: object
      required:
      - status
      title: Health
    ImportRequest:
      properties:
        format:
          type: string
          const: meanmap-model
          title: Format
        version:
          type: integer
          enum:
          - 1
          - 2
          title: Version
        classes:
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
          type: array
          minItems: 2
          title: Classes
        link:
          anyOf:
          - type: string
            enum:
            - logistic
            - square
            - matsushita
          - type: 'null'
          title: Link
        encoder:
          additionalProperties: true
          type: object
          title: Encoder
        layers:
          anyOf:
          - items:
              $ref: '#/components/schemas/Layer'
            type: array
            minItems: 1
          - type: 'null'
          title: Layers
          description: In version 1, which is what a `linear` or `mlp` model is exported as, unless it has a threshold.
        architecture:
          anyOf:
          - type: string
          - type: 'null'
          title: Architecture
          description: In version 2, which is for whatever version 1 cannot hold.
        arrays:
          anyOf:
          - additionalProperties:
              items: {}
              type: array
            type: object
          - type: 'null'
          title: Arrays
          description: 'In version 2: what that architecture needs, by name, as nested lists of numbers.'
        threshold:
          anyOf:
          - type: number
            exclusiveMaximum: 1.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Threshold
          description: 'In version 2: the second class is predicted where its probability is at least this.'
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
          description: Up to 255 characters on one line. It need not be unique. By default it is taken from the file or the
            dataset.
        metadata:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Metadata
          description: Any JSON object of your own, of up to 4,096 bytes.
      additionalProperties: false
      type: object
      required:
      - format
      - version
      - classes
      - link
      - encoder
      title: ImportRequest
      description: An export, to which a name and metadata may be added.
    Importance:
      properties:
        column:
          type: string
          title: Column
        importance:
          type: number
          title: Importance
          description: The typical change that this column makes to a training row's score.
      type: object
      required:
      - column
      - importance
      title: Importance
    InferenceError:
      properties:
        error:
          title: Error
          type: string
      required:
      - error
      title: InferenceError
      type: object
    InferenceRequest:
      properties:
        id:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Id
        parameters:
          anyOf:
          - $ref: '#/components/schemas/RequestParameters'
          - type: 'null'
          default: null
        inputs:
          items:
            $ref: '#/components/schemas/Tensor'
          minItems: 1
          title: Inputs
          type: array
        outputs:
          anyOf:
          - items:
              $ref: '#/components/schemas/RequestedOutput'
            type: array
          - type: 'null'
          default: null
          title: Outputs
      required:
      - inputs
      title: InferenceRequest
      type: object
    InferenceResponse:
      properties:
        model_name:
          type: string
          title: Model Name
        model_version:
          type: string
          title: Model Version
        id:
          type: string
          title: Id
        parameters:
          additionalProperties:
            type: string
          type: object
          title: Parameters
          description: Any warnings, by code.
        outputs:
          items:
            $ref: '#/components/schemas/Tensor'
          type: array
          title: Outputs
      type: object
      required:
      - model_name
      - model_version
      - id
      - parameters
      - outputs
      title: InferenceResponse
    Input:
      properties:
        name:
          type: string
          title: Name
        type:
          type: string
          title: Type
        width:
          anyOf:
          - type: integer
          - type: 'null'
          title: Width
          description: The length of a vector.
      type: object
      required:
      - name
      - type
      - width
      title: Input
    InterceptIntervals:
      properties:
        low:
          anyOf:
          - type: number
          - items:
              type: number
            type: array
          title: Low
        high:
          anyOf:
          - type: number
          - items:
              type: number
            type: array
          title: High
        standard_error:
          anyOf:
          - type: number
          - items:
              type: number
            type: array
          title: Standard Error
      type: object
      required:
      - low
      - high
      - standard_error
      title: InterceptIntervals
    Intervals:
      properties:
        confidence:
          type: number
          title: Confidence
        method:
          type: string
          enum:
          - sandwich
          - jackknife
          title: Method
        assumes:
          type: string
          title: Assumes
        theta:
          $ref: '#/components/schemas/ThetaIntervals'
        intercept:
          $ref: '#/components/schemas/InterceptIntervals'
      type: object
      required:
      - confidence
      - method
      - assumes
      - theta
      - intercept
      title: Intervals
    Job:
      properties:
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          default: succeeded
        progress:
          type: number
          title: Progress
          description: From 0 to 1.
          default: 1
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
          description: What a running job is doing, in words.
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        timings:
          additionalProperties:
            type: number
          type: object
          title: Timings
          default: {}
        id:
          type: string
          title: Id
        kind:
          $ref: '#/components/schemas/Kind'
        resource:
          type: string
          title: Resource
          description: The id of the resource that the job creates.
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
          description: The name of the model that the job creates.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        dataset_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset Name
        model:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
          description: The model that the job applies.
        model_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Model Name
        output:
          anyOf:
          - type: string
          - type: 'null'
          title: Output
          description: The dataset that it made, if any.
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
      type: object
      required:
      - status
      - progress
      - stage
      - error
      - timings
      - id
      - kind
      - resource
      - name
      - dataset
      - dataset_name
      - model
      - model_name
      - output
      - attempts
      - created_at
      - started_at
      - finished_at
      title: Job
    Kind:
      type: string
      enum:
      - dataset
      - statistic
      - model
      - evaluation
      - batch_prediction
      - label_audit
      - group_estimate
      - asset
      - upload
      title: Kind
    LabelAudit:
      properties:
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        warnings:
          items:
            $ref: '#/components/schemas/Notice'
          type: array
          title: Warnings
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          default: succeeded
        progress:
          type: number
          title: Progress
          description: From 0 to 1.
          default: 1
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
          description: What a running job is doing, in words.
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        timings:
          additionalProperties:
            type: number
          type: object
          title: Timings
          default: {}
        job:
          anyOf:
          - type: string
          - type: 'null'
          title: Job
          description: Null if the resource was created without a job of its own.
        model:
          type: string
          title: Model
        columns:
          items:
            type: string
          type: array
          title: Columns
          default: []
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The dataset that the model was fitted to.
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
          description: How many labels were judged.
        expected_wrong:
          anyOf:
          - type: number
          - type: 'null'
          title: Expected Wrong
          description: The sum of their probabilities of being wrong, each times its row's weight if the model has weights.
        output:
          anyOf:
          - type: string
          - type: 'null'
          title: Output
          description: A dataset of `row` (from 0), `given`, `suggested` and `probability_wrong`, then `columns`, most suspect
            first.
      type: object
      required:
      - id
      - created_at
      - warnings
      - status
      - progress
      - stage
      - error
      - timings
      - job
      - model
      - columns
      - dataset
      - rows
      - expected_wrong
      - output
      title: LabelAudit
    LabelAuditRequest:
      properties:
        model:
          type: string
          title: Model
          description: An id or an alias, of a model that learnt from a label on each row.
        columns:
          items:
            type: string
          type: array
          title: Columns
          description: Columns of its dataset to carry into the output, such as an id and the text.
          default: []
      additionalProperties: false
      type: object
      required:
      - model
      title: LabelAuditRequest
    Labels:
      properties:
        kind:
          type: string
          const: labels
          title: Kind
        weight_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Weight Column
          description: A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never
            a feature.
        item_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Item Column
          description: 'Rows with the same value here are about one item, such as a patient, and are held out together in
            every check.

            It is never a feature. It applies where each row has its own label or votes.'
        column:
          type: string
          title: Column
          description: The column that holds the labels. Rows where it is empty are left out.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
          description: The order of the classes; with two, the second is y = +1. By default they are sorted.
      additionalProperties: false
      type: object
      required:
      - kind
      - column
      title: Labels
      description: Each row has its true class.
      examples:
      - column: churned
        kind: labels
    LaplacianMeanMap:
      properties:
        name:
          type: string
          const: laplacian_mean_map
          title: Name
          default: laplacian_mean_map
        bag_weights:
          anyOf:
          - type: string
            enum:
            - size
            - uniform
          - additionalProperties:
              type: number
              maximum: 1000000000000.0
              minimum: 1.0e-12
            type: object
          title: Bag Weights
          description: 'How much each bag counts: by its rows, all alike, or a weight for every bag key.'
          default: size
        gamma:
          type: number
          maximum: 1000000000.0
          minimum: 0.0
          title: Gamma
          description: How strongly similar bags are tied together. A large value gives the Mean Map.
          default: 1
        epsilon:
          type: number
          maximum: 1000000000.0
          minimum: 0.0
          title: Epsilon
          description: Shrinks every class mean towards zero. It biases μ and the class prior, so 0 is best.
          default: 0
        similarity:
          oneOf:
          - $ref: '#/components/schemas/Gaussian'
          - $ref: '#/components/schemas/NormalizedCut'
          - $ref: '#/components/schemas/Edges'
          title: Similarity
          default:
            name: gaussian
            scale: 1.0
          discriminator:
            propertyName: name
            mapping:
              edges: '#/components/schemas/Edges'
              gaussian: '#/components/schemas/Gaussian'
              normalized_cut: '#/components/schemas/NormalizedCut'
      additionalProperties: false
      type: object
      title: LaplacianMeanMap
      description: Assumes that each class looks alike in similar bags.
    Layer:
      properties:
        weights:
          items:
            items:
              type: number
            type: array
          type: array
          title: Weights
          description: A list for each input, with a number for each output.
        bias:
          items:
            type: number
          type: array
          minItems: 1
          title: Bias
      additionalProperties: false
      type: object
      required:
      - weights
      - bias
      title: Layer
    Linear:
      properties:
        name:
          type: string
          const: linear
          title: Name
          default: linear
      additionalProperties: false
      type: object
      title: Linear
      description: The score is θ·x plus an intercept.
    LogLoss:
      properties:
        value:
          type: number
          title: Value
        constant:
          type: number
          title: Constant
          description: The log-loss of predicting this dataset's own class shares for every row.
        difference:
          $ref: '#/components/schemas/Difference'
          description: '`value` less `constant`.'
        per:
          type: string
          enum:
          - row
          - bag
          title: Per
        assumes:
          type: string
          title: Assumes
      type: object
      required:
      - value
      - constant
      - difference
      - per
      - assumes
      title: LogLoss
      description: The negative log-likelihood of the supervision, in nats. Lower is better.
    Lstm:
      properties:
        name:
          type: string
          const: lstm
          title: Name
        dimensions:
          type: integer
          maximum: 512.0
          minimum: 1.0
          title: Dimensions
          description: The length of each word's vector.
          default: 32
        dropout:
          type: number
          maximum: 0.9
          minimum: 0.0
          title: Dropout
          description: The share of a text's words that each training step leaves out.
          default: 0.3
        epochs:
          type: integer
          maximum: 10000.0
          minimum: 1.0
          title: Epochs
          description: The most passes over the rows. Training stops sooner once held-out supervision no longer improves.
          default: 200
        learning_rate:
          type: number
          maximum: 1.0
          minimum: 1.0e-06
          title: Learning Rate
          default: 0.005
        batch_size:
          anyOf:
          - type: integer
            maximum: 16384.0
            minimum: 1.0
          - type: 'null'
          title: Batch Size
          description: 'The rows in a step: 16 to 64 by default, by the size of the data. A bag is never split.'
        units:
          type: integer
          maximum: 512.0
          minimum: 1.0
          title: Units
          description: The length of the LSTM's state.
          default: 32
      additionalProperties: false
      type: object
      required:
      - name
      title: Lstm
      description: An LSTM over the learnt vectors of one text column's words. Training needs a worker with PyTorch.
    Marginals:
      properties:
        kind:
          type: string
          const: marginals
          title: Kind
        weight_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Weight Column
          description: A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never
            a feature.
        item_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Item Column
          description: 'Rows with the same value here are about one item, such as a patient, and are held out together in
            every check.

            It is never a feature. It applies where each row has its own label or votes.'
        reports:
          items:
            $ref: '#/components/schemas/Report'
          type: array
          maxItems: 1000
          minItems: 1
          title: Reports
          description: Their cells are the features.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
          description: By default those that the reports' `counts` name, or else 0 and 1.
        count_noise_sd:
          type: number
          maximum: 1.0e+18
          minimum: 0.0
          title: Count Noise Sd
          description: The standard deviation of any noise that was added to each count.
          default: 0
        count_scale:
          type: number
          maximum: 1.0e+18
          minimum: 1.0e-09
          title: Count Scale
          description: The reported value that stands for one. `count_noise_sd` and `withheld_below` are in the reported units
            too.
          default: 1
        withheld_below:
          anyOf:
          - type: number
            maximum: 1.0e+18
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Withheld Below
          description: A count that is empty, left out or a mark such as `<5` is less than this, and not unknown.
      additionalProperties: false
      type: object
      required:
      - kind
      - reports
      title: Marginals
      description: The rows have no labels. Several reports count the classes, each in the cells of some of the rows' columns.
      examples:
      - count_noise_sd: 5
        kind: marginals
        reports:
        - counts: conversions
          dataset: ds_1
          key:
          - campaign
          - device
          rows: clicks
        - counts: conversions
          dataset: ds_2
          key:
          - region
          rows: clicks
    MeanMap:
      properties:
        name:
          type: string
          const: mean_map
          title: Name
          default: mean_map
        bag_weights:
          anyOf:
          - type: string
            enum:
            - size
            - uniform
          - additionalProperties:
              type: number
              maximum: 1000000000000.0
              minimum: 1.0e-12
            type: object
          title: Bag Weights
          description: 'How much each bag counts: by its rows, all alike, or a weight for every bag key.'
          default: size
      additionalProperties: false
      type: object
      title: MeanMap
      description: Assumes that each class looks the same in every bag.
    MeanOperator:
      properties:
        kind:
          type: string
          const: mean_operator
          title: Kind
        weight_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Weight Column
          description: A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never
            a feature.
        item_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Item Column
          description: 'Rows with the same value here are about one item, such as a patient, and are held out together in
            every check.

            It is never a feature. It applies where each row has its own label or votes.'
        classes:
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
          type: array
          title: Classes
          description: With two, the first is y = −1 and the second y = +1.
          default:
          - 0
          - 1
        label_mean:
          oneOf:
          - type: number
            maximum: 1.0
            minimum: -1.0
          - items:
              type: number
              maximum: 1.0
              minimum: -1.0
            type: array
          title: Label Mean
          description: mean(y). With more than two classes, a list of their shares.
        mu:
          additionalProperties:
            oneOf:
            - type: number
              maximum: 1.0e+100
              minimum: -1.0e+100
            - items:
                type: number
                maximum: 1.0e+100
                minimum: -1.0e+100
              type: array
          type: object
          title: Mu
          description: mean(y·x) for every feature, in the uploaded units. With more than two classes, a list of mean(1[y
            = c]·x).
        standard_error:
          anyOf:
          - additionalProperties:
              oneOf:
              - type: number
                maximum: 1.0e+100
                minimum: 0.0
              - items:
                  type: number
                  maximum: 1.0e+100
                  minimum: 0.0
                type: array
            type: object
          - type: 'null'
          title: Standard Error
          description: The standard error of any noise in `mu`, with the same keys. The automatic `l2` allows for it.
      additionalProperties: false
      type: object
      required:
      - kind
      - label_mean
      - mu
      title: MeanOperator
      description: The rows have no labels. Whoever holds those sends their mean operator, for the same rows.
      examples:
      - classes:
        - 'no'
        - 'yes'
        kind: mean_operator
        label_mean: -0.4
        mu:
          age: -12.1
    Metric:
      properties:
        value:
          type: number
          title: Value
          description: The estimate, clipped to [0, 1].
        low:
          type: number
          title: Low
          description: The ends of a 95% interval.
        high:
          type: number
          title: High
        raw:
          type: number
          title: Raw
          description: Unclipped, and so the one on which to compare models.
      type: object
      required:
      - value
      - low
      - high
      - raw
      title: Metric
    Metrics:
      properties:
        accuracy:
          anyOf:
          - $ref: '#/components/schemas/Metric'
          - type: 'null'
        auc:
          anyOf:
          - $ref: '#/components/schemas/Metric'
          - type: 'null'
        precision:
          anyOf:
          - $ref: '#/components/schemas/Metric'
          - type: 'null'
        recall:
          anyOf:
          - $ref: '#/components/schemas/Metric'
          - type: 'null'
        f1:
          anyOf:
          - $ref: '#/components/schemas/Metric'
          - type: 'null'
      type: object
      title: Metrics
      description: With two classes they are of the second. With more, all but accuracy are averaged over the classes.
    Mlp:
      properties:
        name:
          type: string
          const: mlp
          title: Name
        hidden:
          anyOf:
          - items:
              type: integer
              maximum: 4096.0
              minimum: 1.0
            type: array
            maxItems: 32
            minItems: 1
          - type: 'null'
          title: Hidden
          description: The units in each hidden layer. By default one layer of 128, or fewer over very many features.
        dropout:
          type: number
          maximum: 0.9
          minimum: 0.0
          title: Dropout
          description: The share of hidden units that each training step switches off.
          default: 0.1
        epochs:
          type: integer
          maximum: 10000.0
          minimum: 1.0
          title: Epochs
          description: The most passes over the rows. Training stops sooner once held-out supervision no longer improves.
          default: 200
        learning_rate:
          type: number
          maximum: 1.0
          minimum: 1.0e-06
          title: Learning Rate
          default: 0.01
        batch_size:
          anyOf:
          - type: integer
            maximum: 16384.0
            minimum: 1.0
          - type: 'null'
          title: Batch Size
          description: 'The rows in a step: 16 to 256 by default, by the size of the data. A bag is never split.'
      additionalProperties: false
      type: object
      required:
      - name
      title: Mlp
      description: Dense layers with a ReLU after each. `l2` is the weight decay. Training needs a worker with PyTorch.
    Model:
      properties:
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
        metadata:
          additionalProperties: true
          type: object
          title: Metadata
          default: {}
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        warnings:
          items:
            $ref: '#/components/schemas/Notice'
          type: array
          title: Warnings
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          default: succeeded
        progress:
          type: number
          title: Progress
          description: From 0 to 1.
          default: 1
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
          description: What a running job is doing, in words.
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        timings:
          additionalProperties:
            type: number
          type: object
          title: Timings
          default: {}
        job:
          anyOf:
          - type: string
          - type: 'null'
          title: Job
          description: Null if the resource was created without a job of its own.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        supervision:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Supervision
        features:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Features
        seed:
          anyOf:
          - type: integer
          - type: 'null'
          title: Seed
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
          description: How many rows the supervision covers.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
        class_prior:
          anyOf:
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
          title: Class Prior
        transition_matrix:
          anyOf:
          - additionalProperties:
              additionalProperties:
                type: number
              type: object
            type: object
          - type: 'null'
          title: Transition Matrix
          description: 'As used or estimated: `matrix[true][observed]`.'
        estimator:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Estimator
        diagnostics:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Diagnostics
        dataset_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset Name
          description: It follows a rename, and stays when the dataset is deleted.
        target:
          anyOf:
          - type: string
          - type: 'null'
          title: Target
          description: The column that held the labels or the counts, if one did.
        statistic:
          anyOf:
          - type: string
          - type: 'null'
          title: Statistic
        loss:
          anyOf:
          - type: string
          - type: 'null'
          title: Loss
        rho:
          anyOf:
          - type: number
          - type: 'null'
          title: Rho
        method:
          anyOf:
          - type: string
          - type: 'null'
          title: Method
        solver:
          anyOf:
          - type: string
          - type: 'null'
          title: Solver
        l2:
          anyOf:
          - type: number
          - type: string
            const: auto
          - type: 'null'
          title: L2
        l1:
          anyOf:
          - type: number
          - type: 'null'
          title: L1
        architecture:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Architecture
        inputs:
          anyOf:
          - items:
              $ref: '#/components/schemas/Input'
            type: array
          - type: 'null'
          title: Inputs
          description: The columns that a prediction needs, in the order of a single tensor.
        has_probabilities:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Has Probabilities
        threshold:
          anyOf:
          - type: number
          - type: 'null'
          title: Threshold
          description: The second class is predicted where its probability is at least this. If null, the likeliest class
            is.
        copied_from:
          anyOf:
          - type: string
          - type: 'null'
          title: Copied From
          description: The model from which this differs in its threshold alone.
        convergence:
          anyOf:
          - $ref: '#/components/schemas/Convergence'
          - type: 'null'
        selection:
          anyOf:
          - items:
              additionalProperties: true
              type: object
            type: array
          - type: 'null'
          title: Selection
          description: What `auto` tried, and which it chose.
        importance:
          anyOf:
          - items:
              $ref: '#/components/schemas/Importance'
            type: array
          - type: 'null'
          title: Importance
          description: The 20 columns that move the score most. Null if the model has no training rows to measure it on.
        verdict:
          anyOf:
          - $ref: '#/components/schemas/Verdict'
          - type: 'null'
          description: Whether to trust it, as far as that can be told without clean labels.
        imported:
          type: boolean
          title: Imported
          default: false
      type: object
      required:
      - name
      - metadata
      - id
      - created_at
      - warnings
      - status
      - progress
      - stage
      - error
      - timings
      - job
      - dataset
      - supervision
      - features
      - seed
      - rows
      - classes
      - class_prior
      - transition_matrix
      - estimator
      - diagnostics
      - dataset_name
      - target
      - statistic
      - loss
      - rho
      - method
      - solver
      - l2
      - l1
      - architecture
      - inputs
      - has_probabilities
      - threshold
      - copied_from
      - convergence
      - selection
      - importance
      - verdict
      - imported
      title: Model
      description: It repeats what its statistic says. An imported model has only the fields that say how to call it.
    ModelMetadata:
      properties:
        name:
          type: string
          title: Name
        versions:
          items:
            type: string
          type: array
          title: Versions
        platform:
          type: string
          title: Platform
          default: meanmap
        inputs:
          items:
            $ref: '#/components/schemas/TensorMetadata'
          type: array
          title: Inputs
        outputs:
          items:
            $ref: '#/components/schemas/TensorMetadata'
          type: array
          title: Outputs
        parameters:
          additionalProperties:
            type: string
          type: object
          title: Parameters
          description: '`classes`: their order in `score` and `probability`, as JSON text.'
      type: object
      required:
      - name
      - versions
      - inputs
      - outputs
      - parameters
      title: ModelMetadata
    ModelReadiness:
      properties:
        name:
          type: string
          title: Name
        ready:
          type: boolean
          title: Ready
          default: true
      type: object
      required:
      - name
      title: ModelReadiness
    ModelRequest:
      properties:
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        supervision:
          anyOf:
          - oneOf:
            - $ref: '#/components/schemas/Labels'
            - $ref: '#/components/schemas/Proportions'
            - $ref: '#/components/schemas/NoiseRates'
            - $ref: '#/components/schemas/TransitionMatrix'
            - $ref: '#/components/schemas/UnknownNoise'
            - $ref: '#/components/schemas/PositiveUnlabeled'
            - $ref: '#/components/schemas/MeanOperator'
            - $ref: '#/components/schemas/Peers'
            - $ref: '#/components/schemas/Marginals'
            - $ref: '#/components/schemas/Annotators-Input'
            - $ref: '#/components/schemas/SoftLabels'
            discriminator:
              propertyName: kind
              mapping:
                annotators: '#/components/schemas/Annotators-Input'
                labels: '#/components/schemas/Labels'
                marginals: '#/components/schemas/Marginals'
                mean_operator: '#/components/schemas/MeanOperator'
                noise_rates: '#/components/schemas/NoiseRates'
                peers: '#/components/schemas/Peers'
                positive_unlabeled: '#/components/schemas/PositiveUnlabeled'
                proportions: '#/components/schemas/Proportions'
                soft_labels: '#/components/schemas/SoftLabels'
                transition_matrix: '#/components/schemas/TransitionMatrix'
                unknown_noise: '#/components/schemas/UnknownNoise'
          - type: 'null'
          title: Supervision
          description: The dataset's own by default.
        features:
          anyOf:
          - $ref: '#/components/schemas/Features'
          - type: 'null'
          description: By default, every column that the supervision does not use.
        loss:
          anyOf:
          - type: string
            enum:
            - logistic
            - square
            - matsushita
            - unhinged
            - perceptron
            - double_hinge
            - rho
          - type: 'null'
          title: Loss
          description: Logistic by default, and square under `peers`. Only `logistic`, `square` and `matsushita` give probabilities.
        rho:
          anyOf:
          - type: number
            maximum: 1000000.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Rho
          description: The slope of the `rho` loss; 1 by default.
        method:
          type: string
          enum:
          - auto
          - two_step
          - alternating
          - likelihood
          title: Method
          description: '`two_step` estimates μ and then minimises the loss. `likelihood` fits the probability of the supervision
            itself.

            `alternating` relabels the rows of each bag until they settle. `auto` is the likelihood wherever it applies.'
          default: auto
        solver:
          type: string
          enum:
          - auto
          - lbfgs
          - mu_sgd
          - proximal
          title: Solver
          description: '`auto` follows from the loss and from `l1`.'
          default: auto
        l2:
          anyOf:
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: string
            const: auto
          title: L2
          description: The weight of ‖θ‖²/2, on standardised features. `auto` is chosen on held-out supervision.
          default: auto
        l1:
          type: number
          maximum: 1000000000000.0
          minimum: 0.0
          title: L1
          description: The weight of ‖θ‖₁, which sets some coefficients to exactly zero.
          default: 0
        seed:
          type: integer
          exclusiveMaximum: 4294967296.0
          minimum: 0.0
          title: Seed
          description: The same data, request and seed give the same model.
          default: 0
        architecture:
          oneOf:
          - $ref: '#/components/schemas/Linear'
          - $ref: '#/components/schemas/Additive'
          - $ref: '#/components/schemas/Trees'
          - $ref: '#/components/schemas/Auto'
          - $ref: '#/components/schemas/Mlp'
          - $ref: '#/components/schemas/ResNet'
          - $ref: '#/components/schemas/WordEmbedding'
          - $ref: '#/components/schemas/Lstm'
          title: Architecture
          default:
            name: linear
          discriminator:
            propertyName: name
            mapping:
              additive: '#/components/schemas/Additive'
              auto: '#/components/schemas/Auto'
              linear: '#/components/schemas/Linear'
              lstm: '#/components/schemas/Lstm'
              mlp: '#/components/schemas/Mlp'
              resnet: '#/components/schemas/ResNet'
              trees: '#/components/schemas/Trees'
              word_embedding: '#/components/schemas/WordEmbedding'
        threshold:
          anyOf:
          - type: number
            exclusiveMaximum: 1.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Threshold
          description: 'With two classes: predict the second where its probability is at least this. The fit is the same.'
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
          description: Up to 255 characters on one line. It need not be unique. By default it is taken from the file or the
            dataset.
        metadata:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Metadata
          description: Any JSON object of your own, of up to 4,096 bytes.
        statistic:
          anyOf:
          - type: string
          - type: 'null'
          title: Statistic
          description: Reuse this statistic's step 1, in place of `dataset`, `supervision` and `features`.
        like:
          anyOf:
          - type: string
          - type: 'null'
          title: Like
          description: 'A model''s id or alias. What this request leaves out is as that model''s request had it, but a `dataset`
            that is

            named here brings its own supervision.'
      additionalProperties: false
      type: object
      title: ModelRequest
      description: Only `dataset` is needed.
    MomentCompletion:
      properties:
        name:
          type: string
          const: moment_completion
          title: Name
          default: moment_completion
      additionalProperties: false
      type: object
      title: MomentCompletion
      description: Fills in the products of different parties' columns from what each has in common with the rest.
    Move:
      properties:
        id:
          type: string
          title: Id
        model:
          type: string
          title: Model
        previous:
          anyOf:
          - type: string
          - type: 'null'
          title: Previous
        forced:
          type: boolean
          title: Forced
        moved_at:
          type: string
          format: date-time
          title: Moved At
      type: object
      required:
      - id
      - model
      - previous
      - forced
      - moved_at
      title: Move
    Mu:
      properties:
        features:
          items:
            type: string
          type: array
          title: Features
        classes:
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
          type: array
          title: Classes
        mu:
          anyOf:
          - items:
              type: number
            type: array
          - items:
              items:
                type: number
              type: array
            type: array
          title: Mu
          description: 'With two classes, mean(y·x), where y = +1 is the second. With more, one list per class: mean(1[y =
            c]·x).'
        standard_error:
          anyOf:
          - items:
              type: number
            type: array
          - items:
              items:
                type: number
              type: array
            type: array
          - type: 'null'
          title: Standard Error
          description: Of each entry of `mu`.
        standard_error_note:
          type: string
          title: Standard Error Note
          description: What the standard errors assume, or why there are none.
        label_mean:
          anyOf:
          - type: number
          - items:
              type: number
            type: array
          title: Label Mean
          description: The entry of μ for the constant feature.
        bag_means:
          anyOf:
          - additionalProperties:
              additionalProperties:
                items:
                  type: number
                type: array
              type: object
            type: object
          - type: 'null'
          title: Bag Means
          description: 'On request: for each bag and class, the estimated mean of each feature.'
        warnings:
          items:
            $ref: '#/components/schemas/Notice'
          type: array
          title: Warnings
          description: About `bag_means`.
      type: object
      required:
      - features
      - classes
      - mu
      - standard_error
      - standard_error_note
      - label_mean
      - bag_means
      - warnings
      title: Mu
      description: In the units of the uploaded columns.
    Naming:
      properties:
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
          description: Up to 255 characters on one line. It need not be unique. By default it is taken from the file or the
            dataset.
        metadata:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Metadata
          description: Any JSON object of your own, of up to 4,096 bytes.
      additionalProperties: false
      type: object
      title: Naming
    NoiseRates:
      properties:
        kind:
          type: string
          const: noise_rates
          title: Kind
        weight_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Weight Column
          description: A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never
            a feature.
        item_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Item Column
          description: 'Rows with the same value here are about one item, such as a patient, and are held out together in
            every check.

            It is never a feature. It applies where each row has its own label or votes.'
        column:
          type: string
          title: Column
          description: The column that holds the labels. Rows where it is empty are left out.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
          description: The order of the classes; with two, the second is y = +1. By default they are sorted.
        rates:
          additionalProperties:
            type: number
            maximum: 1.0
            minimum: 0.0
          type: object
          minProperties: 1
          title: Rates
          description: 'By true class, the probability that its label was flipped. With more than two classes, flips spread
            evenly.

            A class that is left out is taken never to flip.'
      additionalProperties: false
      type: object
      required:
      - kind
      - column
      - rates
      title: NoiseRates
      description: Each row has a label that was flipped with a known probability, which depends on its true class alone.
      examples:
      - column: churned
        kind: noise_rates
        rates:
          'no': 0.1
          'yes': 0.2
    NormalizedCut:
      properties:
        name:
          type: string
          const: normalized_cut
          title: Name
          default: normalized_cut
      additionalProperties: false
      type: object
      title: NormalizedCut
      description: Bags are alike when their rows are about as close to each other's as to their own.
    Notice:
      properties:
        code:
          type: string
          title: Code
        detail:
          type: string
          title: Detail
      type: object
      required:
      - code
      - detail
      title: Notice
      description: 'A warning: the work went on, but the user should know.'
    NumberColumn:
      properties:
        name:
          type: string
          pattern: \S
          title: Name
        flags_missing:
          type: boolean
          title: Flags Missing
          description: Whether an indicator marks the rows that have no value. It comes last among the column's indicators.
          default: false
        missing:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Missing
          description: The spellings of a missing value, if not the usual ones.
        type:
          type: string
          enum:
          - number
          - boolean
          title: Type
        centre:
          type: number
          maximum: 1.0e+100
          minimum: -1.0e+100
          title: Centre
        scale:
          type: number
          maximum: 1.0e+100
          minimum: 1.0e-100
          title: Scale
        decimal:
          type: string
          enum:
          - .
          - ','
          title: Decimal
          default: .
      additionalProperties: false
      type: object
      required:
      - name
      - type
      - centre
      - scale
      title: NumberColumn
      description: Its feature is (value − centre) / scale, and 0 where the value is missing.
    OutputParameters:
      properties:
        binary_data:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          title: Binary Data
        classification:
          const: 0
          default: 0
          description: Triton's extension, which is not offered.
          title: Classification
          type: integer
      title: OutputParameters
      type: object
    Page_Alias_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/Alias'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
          description: If so, ask again with the last id (an alias's name) as `starting_after`.
      type: object
      required:
      - data
      - has_more
      title: Page[Alias]
    Page_BatchPrediction_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/BatchPrediction'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
          description: If so, ask again with the last id (an alias's name) as `starting_after`.
      type: object
      required:
      - data
      - has_more
      title: Page[BatchPrediction]
    Page_Dataset_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/Dataset'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
          description: If so, ask again with the last id (an alias's name) as `starting_after`.
      type: object
      required:
      - data
      - has_more
      title: Page[Dataset]
    Page_Evaluation_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/Evaluation'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
          description: If so, ask again with the last id (an alias's name) as `starting_after`.
      type: object
      required:
      - data
      - has_more
      title: Page[Evaluation]
    Page_GroupEstimate_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/GroupEstimate'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
          description: If so, ask again with the last id (an alias's name) as `starting_after`.
      type: object
      required:
      - data
      - has_more
      title: Page[GroupEstimate]
    Page_Job_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/Job'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
          description: If so, ask again with the last id (an alias's name) as `starting_after`.
      type: object
      required:
      - data
      - has_more
      title: Page[Job]
    Page_LabelAudit_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/LabelAudit'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
          description: If so, ask again with the last id (an alias's name) as `starting_after`.
      type: object
      required:
      - data
      - has_more
      title: Page[LabelAudit]
    Page_Model_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/Model'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
          description: If so, ask again with the last id (an alias's name) as `starting_after`.
      type: object
      required:
      - data
      - has_more
      title: Page[Model]
    Page_Move_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/Move'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
          description: If so, ask again with the last id (an alias's name) as `starting_after`.
      type: object
      required:
      - data
      - has_more
      title: Page[Move]
    Page_Statistic_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/Statistic'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
          description: If so, ask again with the last id (an alias's name) as `starting_after`.
      type: object
      required:
      - data
      - has_more
      title: Page[Statistic]
    Page_Summary_:
      properties:
        data:
          items:
            $ref: '#/components/schemas/Summary-Output'
          type: array
          title: Data
        has_more:
          type: boolean
          title: Has More
          description: If so, ask again with the last id (an alias's name) as `starting_after`.
      type: object
      required:
      - data
      - has_more
      title: Page[Summary]
    Peers:
      properties:
        kind:
          type: string
          const: peers
          title: Kind
        column:
          type: string
          title: Column
          description: The column that holds the labels, at every party. Rows where it is empty are left out.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
          description: The order of the classes; with two, the second is y = +1. By default they are sorted.
        shared:
          items:
            type: string
          type: array
          maxItems: 1000
          title: Shared
          description: The columns that every party has. There need be none.
        datasets:
          anyOf:
          - items:
              type: string
            type: array
            maxItems: 64
            minItems: 2
          - type: 'null'
          title: Datasets
          description: Each party's rows.
        summaries:
          anyOf:
          - items:
              $ref: '#/components/schemas/Summary-Input'
            type: array
            maxItems: 64
            minItems: 2
          - type: 'null'
          title: Summaries
          description: What `meanmap summarize` wrote at each party.
        estimator:
          oneOf:
          - $ref: '#/components/schemas/MomentCompletion'
          - $ref: '#/components/schemas/Rados'
          title: Estimator
          default:
            name: moment_completion
          discriminator:
            propertyName: name
            mapping:
              moment_completion: '#/components/schemas/MomentCompletion'
              rados: '#/components/schemas/Rados'
      additionalProperties: false
      type: object
      required:
      - kind
      - column
      title: Peers
      description: 'Several parties hold the label and different columns, for rows that cannot be linked.


        Give exactly one of `datasets` and `summaries`. The request then has no `dataset`.'
      examples:
      - column: defaulted
        datasets:
        - ds_5f0c2a9e41b7d3861c04e7aa
        - ds_9b1e77c03d52a8f4610be2c5
        kind: peers
        shared:
        - age
    Place:
      properties:
        pointer:
          anyOf:
          - type: string
          - type: 'null'
          title: Pointer
          description: A JSON pointer into the request.
        line:
          anyOf:
          - type: integer
          - type: 'null'
          title: Line
          description: A file's line, from 1, with the header counted.
        row:
          anyOf:
          - type: integer
          - type: 'null'
          title: Row
          description: A data row, from 0.
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
        detail:
          anyOf:
          - type: string
          - type: 'null'
          title: Detail
      type: object
      title: Place
      description: Where in a request or a file the cause lies.
    Point:
      properties:
        threshold:
          type: number
          title: Threshold
          description: A probability of that class, or a score if the model gives none.
        precision:
          $ref: '#/components/schemas/Metric'
        recall:
          $ref: '#/components/schemas/Metric'
        f1:
          $ref: '#/components/schemas/Metric'
      type: object
      required:
      - threshold
      - precision
      - recall
      - f1
      title: Point
      description: What the metrics would be if the second class were predicted at `threshold` and above.
    Pool:
      properties:
        below:
          type: number
          exclusiveMaximum: 1.0
          minimum: 0.0
          title: Below
          description: A class is small if it has less than this share of all that was counted.
          default: 0
        into:
          type: string
          pattern: \S
          title: Into
          description: The merged class. It may be one that the totals have.
          default: other
      additionalProperties: false
      type: object
      title: Pool
      description: Merges small classes into one, and with them any that `classes` does not list.
    PositiveUnlabeled:
      properties:
        kind:
          type: string
          const: positive_unlabeled
          title: Kind
        weight_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Weight Column
          description: A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never
            a feature.
        item_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Item Column
          description: 'Rows with the same value here are about one item, such as a patient, and are held out together in
            every check.

            It is never a feature. It applies where each row has its own label or votes.'
        column:
          type: string
          title: Column
          description: The column that marks the known positives.
        positive:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
          title: Positive
          description: The value that marks one. Any other value, or an empty cell, is unlabelled.
        design:
          type: string
          enum:
          - single_sample
          - case_control
          title: Design
          description: '`single_sample`: the rows are one sample, in which some positives were marked. `case_control`: the
            positives

            were collected apart, and the unlabelled rows are a sample of the whole population.'
        prior:
          anyOf:
          - type: number
            maximum: 0.999999999
            minimum: 1.0e-09
          - type: 'null'
          title: Prior
          description: The share of positives in the population, marked or not. If it is left out, it is estimated.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
            maxItems: 2
            minItems: 2
          - type: 'null'
          title: Classes
          description: 'The two classes, `positive` among them. By default that is the second, and the first is the column''s
            other

            value, or else the opposite of `positive`.'
      additionalProperties: false
      type: object
      required:
      - kind
      - column
      - positive
      - design
      title: PositiveUnlabeled
      description: Some rows are marked as positive, and the rest may be of either class.
      examples:
      - classes:
        - 'no'
        - 'yes'
        column: reported_fraud
        design: single_sample
        kind: positive_unlabeled
        positive: 'yes'
        prior: 0.3
    Prediction:
      properties:
        model:
          type: string
          title: Model
          description: The id of the model that answered.
        classes:
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
          type: array
          title: Classes
        labels:
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
          type: array
          title: Labels
        scores:
          anyOf:
          - items:
              type: number
            type: array
          - items:
              items:
                type: number
              type: array
            type: array
          title: Scores
          description: With two classes, one number per row, which is positive for the second class. With more, one list per
            row.
        probabilities:
          anyOf:
          - items:
              items:
                type: number
              type: array
            type: array
          - type: 'null'
          title: Probabilities
          description: One list per row, in class order. It is null if the model's loss gives no probabilities.
        warnings:
          items:
            $ref: '#/components/schemas/Notice'
          type: array
          title: Warnings
      type: object
      required:
      - model
      - classes
      - labels
      - scores
      - probabilities
      - warnings
      title: Prediction
    PredictionRequest:
      additionalProperties: false
      properties:
        rows:
          description: Columns are matched by name. Null is a missing value, extra columns are ignored, and an absent one
            is refused.
          items:
            additionalProperties: true
            type: object
          title: Rows
          type: array
      required:
      - rows
      title: PredictionRequest
      type: object
    Proportions:
      properties:
        kind:
          type: string
          const: proportions
          title: Kind
        weight_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Weight Column
          description: A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never
            a feature.
        item_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Item Column
          description: 'Rows with the same value here are about one item, such as a patient, and are held out together in
            every check.

            It is never a feature. It applies where each row has its own label or votes.'
        bag_column:
          anyOf:
          - type: string
          - items:
              type: string
            type: array
            maxItems: 16
            minItems: 1
          title: Bag Column
          description: The column or columns that say which bag a row is in. Write a key of several columns as `Wake|01`.
        proportions:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: number
              - additionalProperties:
                  anyOf:
                  - type: number
                  - type: 'null'
                type: object
              - type: 'null'
            type: object
          - type: 'null'
          title: Proportions
          description: 'By bag key: each class''s share, or one number for the share of the second class.'
        counts:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: number
              - additionalProperties:
                  anyOf:
                  - type: number
                  - type: 'null'
                type: object
              - type: 'null'
            type: object
          - type: 'null'
          title: Counts
          description: 'By bag key: each class''s count, or one number for the second class out of the bag''s rows.'
        proportion_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Proportion Column
          description: A column that repeats, on each row, its bag's share of the second class.
        totals:
          anyOf:
          - $ref: '#/components/schemas/TotalsTable'
          - type: 'null'
          description: The table that holds the totals.
        groups:
          anyOf:
          - $ref: '#/components/schemas/Groups'
          - type: 'null'
          description: For a dataset with a row per bag and a column per group. The `bag_column` "row" then numbers its rows.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
          description: The classes in order. By default they are those that the totals name, or 0 and 1.
        rest_class:
          anyOf:
          - type: boolean
          - type: integer
          - type: number
          - type: string
          - type: 'null'
          title: Rest Class
          description: One more class, for the rows of a bag that its totals do not count, such as people who did not vote.
        pool:
          anyOf:
          - $ref: '#/components/schemas/Pool'
          - type: 'null'
          description: Merges small classes into one.
        count_noise_sd:
          anyOf:
          - type: number
            maximum: 1000000000.0
            minimum: 0.0
          - type: 'null'
          title: Count Noise Sd
          description: The standard deviation of privacy noise added to each count. Negative counts are then valid.
        count_scale:
          anyOf:
          - type: number
            maximum: 1000000000000.0
            minimum: 1.0e-06
          - type: 'null'
          title: Count Scale
          description: The count that stands for one row. `count_noise_sd` and `withheld_below` are in the same units as the
            counts.
        withheld_below:
          anyOf:
          - type: number
            maximum: 1000000000000000.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Withheld Below
          description: A count that is null, absent or a mark such as `<5` or `*` is less than this, and not unknown.
        estimator:
          oneOf:
          - $ref: '#/components/schemas/Automatic'
          - $ref: '#/components/schemas/MeanMap'
          - $ref: '#/components/schemas/LaplacianMeanMap'
          - $ref: '#/components/schemas/RegressionMeanMap'
          title: Estimator
          description: How μ is estimated.
          default:
            name: auto
          discriminator:
            propertyName: name
            mapping:
              auto: '#/components/schemas/Automatic'
              laplacian_mean_map: '#/components/schemas/LaplacianMeanMap'
              mean_map: '#/components/schemas/MeanMap'
              regression_mean_map: '#/components/schemas/RegressionMeanMap'
      additionalProperties: false
      type: object
      required:
      - kind
      - bag_column
      title: Proportions
      description: 'Rows come in bags, and only each bag''s class totals are known.


        Give exactly one of `proportions`, `counts`, `proportion_column` and `totals`. The rows of a bag whose total is null

        or absent, or whose counts are zero for every class, are left out, unless `withheld_below` explains it.'
      examples:
      - bag_column: precinct
        counts:
          A:
            'no': 70
            'yes': 30
          B:
            'no': 45
            'yes': 55
        kind: proportions
    Rados:
      properties:
        name:
          type: string
          const: rados
          title: Name
          default: rados
        gamma:
          anyOf:
          - type: number
            maximum: 1000000000000.0
            minimum: 1.0e-09
          - type: string
            const: auto
          title: Gamma
          description: The penalty on a private column, against 1 on a shared one. `auto` cross-validates 0.01, 1 and 100.
          default: auto
      additionalProperties: false
      type: object
      title: Rados
      description: 'Rademacher observations, as published: sums over blocks of rows that agree on the shared columns.'
    Range:
      properties:
        low:
          type: number
          title: Low
        high:
          type: number
          title: High
      type: object
      required:
      - low
      - high
      title: Range
    ReadAs:
      properties:
        format:
          anyOf:
          - type: string
            enum:
            - csv
            - json
            - parquet
            - arrow
            - xlsx
            - svmlight
            - numpy
          - type: 'null'
          title: Format
        compression:
          anyOf:
          - type: string
            enum:
            - gzip
            - zstd
            - zip
          - type: 'null'
          title: Compression
        encoding:
          anyOf:
          - type: string
          - type: 'null'
          title: Encoding
        separator:
          anyOf:
          - type: string
          - type: 'null'
          title: Separator
        decimal:
          anyOf:
          - type: string
            enum:
            - .
            - ','
          - additionalProperties:
              type: string
              enum:
              - .
              - ','
            type: object
          - type: 'null'
          title: Decimal
        date_order:
          anyOf:
          - type: string
            enum:
            - day_first
            - month_first
          - additionalProperties:
              type: string
              enum:
              - day_first
              - month_first
            type: object
          - type: 'null'
          title: Date Order
        header:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Header
        header_row:
          anyOf:
          - type: integer
          - type: 'null'
          title: Header Row
        data_row:
          anyOf:
          - type: integer
          - type: 'null'
          title: Data Row
        sheet:
          anyOf:
          - type: string
          - type: 'null'
          title: Sheet
        missing:
          items:
            type: string
          type: array
          title: Missing
          description: The spellings of a missing value that were met.
      type: object
      title: ReadAs
      description: How a file was read. Null where the format leaves nothing to decide.
    ReadOptions:
      additionalProperties: false
      description: Overrides for what is otherwise detected.
      properties:
        format:
          anyOf:
          - enum:
            - csv
            - json
            - parquet
            - arrow
            - xlsx
            - svmlight
            - numpy
            type: string
          - type: 'null'
          default: null
          title: Format
        encoding:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Such as `utf-8`, `utf-16` or `cp1250`.
          title: Encoding
        separator:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: One character, or `tab` or `space`.
          title: Separator
        decimal:
          anyOf:
          - enum:
            - .
            - ','
            type: string
          - additionalProperties:
              enum:
              - .
              - ','
              type: string
            type: object
          - type: 'null'
          default: null
          description: The decimal mark, for the file or by column.
          title: Decimal
        date_order:
          anyOf:
          - enum:
            - day_first
            - month_first
            type: string
          - additionalProperties:
              enum:
              - day_first
              - month_first
              type: string
            type: object
          - type: 'null'
          default: null
          description: How to read 01/02/2024, for the file or by column.
          title: Date Order
        header:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          description: False if no line names the columns.
          title: Header
        header_row:
          anyOf:
          - maximum: 10000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: The line that names the columns, from 1.
          title: Header Row
        data_row:
          anyOf:
          - maximum: 10000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: The line at which the data starts, from 1.
          title: Data Row
        sheet:
          anyOf:
          - type: string
          - minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: A sheet's name, or its position from 1.
          title: Sheet
        pad_rows:
          default: false
          description: True if a row may leave out its last cells, which are then missing.
          title: Pad Rows
          type: boolean
        explode:
          anyOf:
          - maxLength: 1000
            minLength: 1
            type: string
          - items:
              maxLength: 1000
              minLength: 1
              type: string
            maxItems: 16
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: A path such as `annotations.result`, or several. Each element of every list along it becomes a row.
          title: Explode
        missing:
          anyOf:
          - items:
              maxLength: 100
              type: string
            maxItems: 100
            type: array
          - additionalProperties:
              items:
                maxLength: 100
                type: string
              maxItems: 100
              type: array
            type: object
          - type: 'null'
          default: null
          description: 'The spellings of a missing value, for the file or by column, in place of the usual ones.


            An empty cell is always missing.'
          title: Missing
        bounds:
          anyOf:
          - type: boolean
          - additionalProperties:
              type: boolean
            type: object
          - type: 'null'
          default: null
          description: Whether `2,500-` and `250,000+` are the ends of a range, and count as 2500 and 250000; also by column.
          title: Bounds
        types:
          additionalProperties:
            enum:
            - number
            - boolean
            - category
            - date
            - text
            - vector
            - sparse
            - image
            type: string
          title: Types
          type: object
        totals:
          anyOf:
          - $ref: '#/components/schemas/FileOptions'
          - type: 'null'
          default: null
          description: The same options, for the table that is uploaded as `totals`.
      title: ReadOptions
      type: object
    Readiness:
      properties:
        status:
          type: string
          const: ok
          title: Status
          default: ok
        database:
          type: string
          enum:
          - up
          - down
          title: Database
      type: object
      required:
      - status
      - database
      title: Readiness
    RegressionMeanMap:
      properties:
        name:
          type: string
          const: regression_mean_map
          title: Name
          default: regression_mean_map
      additionalProperties: false
      type: object
      title: RegressionMeanMap
      description: Assumes that the features predict the class in the same way in every bag, and roughly linearly.
    Report:
      properties:
        dataset:
          type: string
          title: Dataset
        key:
          anyOf:
          - type: string
          - items:
              type: string
            type: array
            maxItems: 16
            minItems: 1
          title: Key
          description: The columns that define its cells. The rows have columns of the same names.
        counts:
          anyOf:
          - type: string
          - additionalProperties:
              type: string
            type: object
            minProperties: 1
          title: Counts
          description: The column that counts each class, or one column that counts the second class out of the cell's rows.
        rows:
          anyOf:
          - type: string
          - type: 'null'
          title: Rows
          description: The column of each cell's size. With it, the uploaded rows may be a sample of those that were counted.
      additionalProperties: false
      type: object
      required:
      - dataset
      - key
      - counts
      title: Report
      description: A table with a row per cell. Each of the rows falls in one cell.
    RequestParameters:
      properties:
        binary_data_output:
          default: false
          title: Binary Data Output
          type: boolean
      title: RequestParameters
      type: object
    RequestedOutput:
      properties:
        name:
          title: Name
          type: string
        parameters:
          anyOf:
          - $ref: '#/components/schemas/OutputParameters'
          - type: 'null'
          default: null
      required:
      - name
      title: RequestedOutput
      type: object
    ResNet:
      properties:
        name:
          type: string
          const: resnet
          title: Name
        layers:
          type: integer
          enum:
          - 8
          - 14
          - 20
          - 26
          - 32
          - 44
          - 56
          - 110
          title: Layers
          default: 8
        channels:
          type: integer
          maximum: 128.0
          minimum: 4.0
          title: Channels
          description: In the first of its three stages. Each later stage has twice as many.
          default: 16
        epochs:
          anyOf:
          - type: integer
            maximum: 10000.0
            minimum: 1.0
          - type: 'null'
          title: Epochs
          description: 'The passes over the rows: 8 to 30 by default, by their number. The learning rate rises and falls over
            them.'
        learning_rate:
          type: number
          maximum: 1.0
          minimum: 1.0e-06
          title: Learning Rate
          description: At its peak.
          default: 0.01
        batch_size:
          anyOf:
          - type: integer
            maximum: 16384.0
            minimum: 1.0
          - type: 'null'
          title: Batch Size
          description: 'The rows in a step: 16 to 64 by default, or four bags. A bag is never split.'
      additionalProperties: false
      type: object
      required:
      - name
      title: ResNet
      description: A residual network on one column of images. Training needs a worker with PyTorch.
    ServerHealth:
      properties:
        live:
          type: boolean
          title: Live
          default: true
        ready:
          type: boolean
          title: Ready
      type: object
      required:
      - ready
      title: ServerHealth
    ServerMetadata:
      properties:
        name:
          type: string
          title: Name
          default: meanmap
        version:
          type: string
          title: Version
        extensions:
          items:
            type: string
          type: array
          title: Extensions
          default:
          - binary_tensor_data
      type: object
      required:
      - version
      title: ServerMetadata
    Share:
      properties:
        value:
          type: number
          title: Value
        low:
          type: number
          title: Low
          description: The ends of a plausible range. `assumes` says what it allows for.
        high:
          type: number
          title: High
        least:
          type: number
          title: Least
          description: The bounds that hold whatever the bags are like.
        most:
          type: number
          title: Most
      type: object
      required:
      - value
      - low
      - high
      - least
      - most
      title: Share
    SoftLabels:
      properties:
        kind:
          type: string
          const: soft_labels
          title: Kind
        weight_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Weight Column
          description: A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never
            a feature.
        item_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Item Column
          description: 'Rows with the same value here are about one item, such as a patient, and are held out together in
            every check.

            It is never a feature. It applies where each row has its own label or votes.'
        columns:
          anyOf:
          - additionalProperties:
              type: string
            type: object
            minProperties: 2
          - type: 'null'
          title: Columns
          description: The column of each class's probability. They sum to 1 in each row. Rows where all are empty are left
            out.
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
          description: 'With two classes, in place of `columns`: the probability of the second.'
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
          description: The order of the classes; with two, the second is y = +1. They are sorted by default, or 0 and 1.
      additionalProperties: false
      type: object
      required:
      - kind
      title: SoftLabels
      description: Each row has a probability for each class, such as a label model or a language model gives.
      examples:
      - columns:
          'no': p_no
          'yes': p_yes
        kind: soft_labels
    Statistic:
      properties:
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        warnings:
          items:
            $ref: '#/components/schemas/Notice'
          type: array
          title: Warnings
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          default: succeeded
        progress:
          type: number
          title: Progress
          description: From 0 to 1.
          default: 1
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
          description: What a running job is doing, in words.
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        timings:
          additionalProperties:
            type: number
          type: object
          title: Timings
          default: {}
        job:
          anyOf:
          - type: string
          - type: 'null'
          title: Job
          description: Null if the resource was created without a job of its own.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        supervision:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Supervision
        features:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Features
        seed:
          anyOf:
          - type: integer
          - type: 'null'
          title: Seed
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
          description: How many rows the supervision covers.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
        class_prior:
          anyOf:
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
          title: Class Prior
        transition_matrix:
          anyOf:
          - additionalProperties:
              additionalProperties:
                type: number
              type: object
            type: object
          - type: 'null'
          title: Transition Matrix
          description: 'As used or estimated: `matrix[true][observed]`.'
        estimator:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Estimator
        diagnostics:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Diagnostics
      type: object
      required:
      - id
      - created_at
      - warnings
      - status
      - progress
      - stage
      - error
      - timings
      - job
      - dataset
      - supervision
      - features
      - seed
      - rows
      - classes
      - class_prior
      - transition_matrix
      - estimator
      - diagnostics
      title: Statistic
    StatisticRequest:
      properties:
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        supervision:
          anyOf:
          - oneOf:
            - $ref: '#/components/schemas/Labels'
            - $ref: '#/components/schemas/Proportions'
            - $ref: '#/components/schemas/NoiseRates'
            - $ref: '#/components/schemas/TransitionMatrix'
            - $ref: '#/components/schemas/UnknownNoise'
            - $ref: '#/components/schemas/PositiveUnlabeled'
            - $ref: '#/components/schemas/MeanOperator'
            - $ref: '#/components/schemas/Peers'
            - $ref: '#/components/schemas/Marginals'
            - $ref: '#/components/schemas/Annotators-Input'
            - $ref: '#/components/schemas/SoftLabels'
            discriminator:
              propertyName: kind
              mapping:
                annotators: '#/components/schemas/Annotators-Input'
                labels: '#/components/schemas/Labels'
                marginals: '#/components/schemas/Marginals'
                mean_operator: '#/components/schemas/MeanOperator'
                noise_rates: '#/components/schemas/NoiseRates'
                peers: '#/components/schemas/Peers'
                positive_unlabeled: '#/components/schemas/PositiveUnlabeled'
                proportions: '#/components/schemas/Proportions'
                soft_labels: '#/components/schemas/SoftLabels'
                transition_matrix: '#/components/schemas/TransitionMatrix'
                unknown_noise: '#/components/schemas/UnknownNoise'
          - type: 'null'
          title: Supervision
          description: The dataset's own by default.
        features:
          anyOf:
          - $ref: '#/components/schemas/Features'
          - type: 'null'
          description: By default, every column that the supervision does not use.
        seed:
          type: integer
          exclusiveMaximum: 4294967296.0
          minimum: 0.0
          title: Seed
          default: 0
        bag_means:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Bag Means
          description: Whether to keep each bag's class means for `/mu?bag_means=true`. By default they are kept if they are
            few.
      additionalProperties: false
      type: object
      title: StatisticRequest
    Summary:
      additionalProperties: false
      description: One party's aggregates, as `meanmap summarize` writes them.
      properties:
        format:
          const: meanmap-summary
          title: Format
          type: string
        version:
          const: 1
          title: Version
          type: integer
        estimator:
          enum:
          - moment_completion
          - rados
          title: Estimator
          type: string
        column:
          description: The column that held the labels.
          title: Column
          type: string
        shared:
          description: For `rados`, the columns that the blocks are cut by.
          items:
            type: string
          title: Shared
          type: array
        columns:
          items:
            discriminator:
              mapping:
                boolean: '#/components/schemas/NumberColumn'
                category: '#/components/schemas/CategoryColumn'
                number: '#/components/schemas/NumberColumn'
              propertyName: type
            oneOf:
            - $ref: '#/components/schemas/NumberColumn'
            - $ref: '#/components/schemas/CategoryColumn'
          maxItems: 1000
          minItems: 1
          title: Columns
          type: array
        groups:
          items:
            $ref: '#/components/schemas/Group'
          maxItems: 100000
          minItems: 1
          title: Groups
          type: array
        products:
          anyOf:
          - items:
              items:
                maximum: 1.0e+30
                minimum: -1.0e+30
                type: number
              type: array
            type: array
          - type: 'null'
          default: null
          description: For `moment_completion`, the sum over all the rows of each feature times each other.
          title: Products
      required:
      - format
      - version
      - estimator
      - column
      - columns
      - groups
      title: Summary
      type: object
    Summary-Input:
      properties:
        format:
          type: string
          const: meanmap-summary
          title: Format
        version:
          type: integer
          const: 1
          title: Version
        estimator:
          type: string
          enum:
          - moment_completion
          - rados
          title: Estimator
        column:
          type: string
          title: Column
          description: The column that held the labels.
        shared:
          items:
            type: string
          type: array
          title: Shared
          description: For `rados`, the columns that the blocks are cut by.
        columns:
          items:
            oneOf:
            - $ref: '#/components/schemas/NumberColumn'
            - $ref: '#/components/schemas/CategoryColumn'
            discriminator:
              propertyName: type
              mapping:
                boolean: '#/components/schemas/NumberColumn'
                category: '#/components/schemas/CategoryColumn'
                number: '#/components/schemas/NumberColumn'
          type: array
          maxItems: 1000
          minItems: 1
          title: Columns
        groups:
          items:
            $ref: '#/components/schemas/Group-Input'
          type: array
          maxItems: 100000
          minItems: 1
          title: Groups
        products:
          anyOf:
          - items:
              items:
                type: number
                maximum: 1.0e+30
                minimum: -1.0e+30
              type: array
            type: array
          - type: 'null'
          title: Products
          description: For `moment_completion`, the sum over all the rows of each feature times each other.
      additionalProperties: false
      type: object
      required:
      - format
      - version
      - estimator
      - column
      - columns
      - groups
      title: Summary
      description: One party's aggregates, as `meanmap summarize` writes them.
    Summary-Output:
      properties:
        id:
          type: string
          title: Id
        kind:
          $ref: '#/components/schemas/Kind'
        created_at:
          type: string
          format: date-time
          title: Created At
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
        metadata:
          additionalProperties: true
          type: object
          title: Metadata
          default: {}
        origin:
          anyOf:
          - type: string
            enum:
            - uploaded
            - joined
            - corrected
            - totals
            - output
            - fitted
            - imported
            - copied
          - type: 'null'
          title: Origin
          description: How a dataset or a model came about.
        job:
          anyOf:
          - type: string
          - type: 'null'
          title: Job
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          title: Status
          default: succeeded
        progress:
          type: number
          title: Progress
          default: 1
        stage:
          anyOf:
          - type: string
          - type: 'null'
          title: Stage
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        dataset_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset Name
          description: It follows a rename, and stays when the dataset is deleted.
        model:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
        model_name:
          anyOf:
          - type: string
          - type: 'null'
          title: Model Name
        target:
          anyOf:
          - type: string
          - type: 'null'
          title: Target
          description: The column that holds the labels or the counts, if one does.
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
        first_classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: First Classes
        class_count:
          anyOf:
          - type: integer
          - type: 'null'
          title: Class Count
        first_columns:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: First Columns
          description: Of a dataset's columns, or a model's inputs.
        column_count:
          anyOf:
          - type: integer
          - type: 'null'
          title: Column Count
        supervision:
          anyOf:
          - additionalProperties:
              type: string
            type: object
          - type: 'null'
          title: Supervision
          description: Only its `kind`.
        architecture:
          anyOf:
          - additionalProperties:
              type: string
            type: object
          - type: 'null'
          title: Architecture
          description: Only its `name`.
        verdict:
          anyOf:
          - additionalProperties:
              type: string
            type: object
          - type: 'null'
          title: Verdict
          description: Only its `level` and `summary`.
        threshold:
          anyOf:
          - type: number
          - type: 'null'
          title: Threshold
        output:
          anyOf:
          - type: string
          - type: 'null'
          title: Output
        against:
          anyOf:
          - type: string
          - type: 'null'
          title: Against
        by:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: By
        warning_count:
          type: integer
          title: Warning Count
          default: 0
      type: object
      required:
      - id
      - kind
      - created_at
      - name
      - metadata
      - origin
      - job
      - status
      - progress
      - stage
      - error
      - dataset
      - dataset_name
      - model
      - model_name
      - target
      - rows
      - first_classes
      - class_count
      - first_columns
      - column_count
      - supervision
      - architecture
      - verdict
      - threshold
      - output
      - against
      - by
      - warning_count
      title: Summary
      description: The same for every kind of resource. What does not apply, or is not known yet, is null.
    Tensor:
      properties:
        name:
          type: string
          title: Name
        shape:
          items:
            type: integer
            exclusiveMaximum: 2147483648.0
            minimum: 0.0
          type: array
          maxItems: 2
          minItems: 1
          title: Shape
        datatype:
          type: string
          enum:
          - BOOL
          - UINT8
          - UINT16
          - UINT32
          - UINT64
          - INT8
          - INT16
          - INT32
          - INT64
          - FP16
          - FP32
          - FP64
          - BYTES
          title: Datatype
        parameters:
          anyOf:
          - $ref: '#/components/schemas/TensorParameters'
          - type: 'null'
        data:
          anyOf:
          - items: {}
            type: array
          - type: 'null'
          title: Data
      type: object
      required:
      - name
      - shape
      - datatype
      title: Tensor
    TensorMetadata:
      properties:
        name:
          type: string
          title: Name
        datatype:
          type: string
          enum:
          - BOOL
          - UINT8
          - UINT16
          - UINT32
          - UINT64
          - INT8
          - INT16
          - INT32
          - INT64
          - FP16
          - FP32
          - FP64
          - BYTES
          title: Datatype
        shape:
          items:
            type: integer
          type: array
          title: Shape
      type: object
      required:
      - name
      - datatype
      - shape
      title: TensorMetadata
    TensorParameters:
      properties:
        binary_data_size:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Binary Data Size
      type: object
      title: TensorParameters
    Theta:
      properties:
        model:
          type: string
          title: Model
        features:
          items:
            type: string
          type: array
          title: Features
        classes:
          items:
            anyOf:
            - type: boolean
            - type: integer
            - type: number
            - type: string
          type: array
          title: Classes
        theta:
          anyOf:
          - items:
              type: number
            type: array
          - items:
              items:
                type: number
              type: array
            type: array
          title: Theta
        intercept:
          anyOf:
          - type: number
          - items:
              type: number
            type: array
          title: Intercept
        intervals:
          anyOf:
          - $ref: '#/components/schemas/Intervals'
          - type: 'null'
        no_intervals_because:
          anyOf:
          - type: string
          - type: 'null'
          title: No Intervals Because
      type: object
      required:
      - model
      - features
      - classes
      - theta
      - intercept
      - intervals
      - no_intervals_because
      title: Theta
      description: 'In the units of the uploaded columns: theta · x + intercept is the score.'
    ThetaIntervals:
      properties:
        low:
          anyOf:
          - items:
              type: number
            type: array
          - items:
              items:
                type: number
              type: array
            type: array
          title: Low
        high:
          anyOf:
          - items:
              type: number
            type: array
          - items:
              items:
                type: number
              type: array
            type: array
          title: High
        standard_error:
          anyOf:
          - items:
              type: number
            type: array
          - items:
              items:
                type: number
              type: array
            type: array
          title: Standard Error
      type: object
      required:
      - low
      - high
      - standard_error
      title: ThetaIntervals
    Total:
      properties:
        predicted:
          type: number
          title: Predicted
        reported:
          type: number
          title: Reported
          description: Scaled to the rows, if the totals count more or fewer than those.
        withheld:
          type: number
          title: Withheld
          description: How much of `reported` is an estimate of counts that were withheld.
      type: object
      required:
      - predicted
      - reported
      - withheld
      title: Total
    TotalsTable:
      properties:
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The table's id. Leave it out when the table is uploaded as the `totals` part, or is the dataset of
            `groups`.
        key:
          anyOf:
          - type: string
          - items:
              type: string
            type: array
            maxItems: 16
            minItems: 1
          - type: 'null'
          title: Key
          description: Its column or columns of bag keys. By default they have the names in `bag_column`.
        counts:
          anyOf:
          - type: string
          - additionalProperties:
              type: string
            type: object
            minProperties: 1
          - items:
              type: string
            type: array
            minItems: 1
          - type: 'null'
          title: Counts
          description: 'The column that counts each class, or one column that counts the second class out of the bag''s rows.


            In a list, each column has the name of its class.'
        proportions:
          anyOf:
          - type: string
          - additionalProperties:
              type: string
            type: object
            minProperties: 1
          - items:
              type: string
            type: array
            minItems: 1
          - type: 'null'
          title: Proportions
          description: The column that holds each class's share, or one column that holds the share of the second class.
        class_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Class Column
          description: The column that names each row's class. Rows of the same bag and class are added up.
        count_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Count Column
          description: The column that counts it.
        ignore:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Ignore
          description: Values of `class_column` that are not classes, such as "Registered voters".
      additionalProperties: false
      type: object
      title: TotalsTable
      description: 'Totals kept in a table.


        With a row per bag, give `counts` or `proportions`. With a row per bag and class, give `class_column` and

        `count_column`.'
    TransitionMatrix:
      properties:
        kind:
          type: string
          const: transition_matrix
          title: Kind
        weight_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Weight Column
          description: A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never
            a feature.
        item_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Item Column
          description: 'Rows with the same value here are about one item, such as a patient, and are held out together in
            every check.

            It is never a feature. It applies where each row has its own label or votes.'
        column:
          type: string
          title: Column
          description: The column that holds the labels. Rows where it is empty are left out.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
          description: The order of the classes; with two, the second is y = +1. By default they are sorted.
        matrix:
          oneOf:
          - additionalProperties:
              additionalProperties:
                type: number
                maximum: 1.0
                minimum: 0.0
              type: object
            type: object
          - items:
              items:
                type: number
                maximum: 1.0
                minimum: 0.0
              type: array
            type: array
          title: Matrix
          description: '`matrix[true][observed]`, so each row sums to 1. Absent entries are 0. A list of lists needs `classes`.'
      additionalProperties: false
      type: object
      required:
      - kind
      - column
      - matrix
      title: TransitionMatrix
      description: Each row has a label that was drawn, with known probabilities, from its true class alone.
      examples:
      - column: animal
        kind: transition_matrix
        matrix:
          cat:
            cat: 0.8
            dog: 0.2
          dog:
            dog: 1
    Trees:
      properties:
        name:
          type: string
          const: trees
          title: Name
        rounds:
          anyOf:
          - type: integer
            maximum: 10000.0
            minimum: 1.0
          - type: 'null'
          title: Rounds
          description: 'The most rounds of boosting: 400 by default, or fewer with many classes. It mostly stops sooner.'
        learning_rate:
          anyOf:
          - type: number
            maximum: 1.0
            minimum: 0.001
          - type: 'null'
          title: Learning Rate
          description: By default 0.3 for clean labels, and up to 0.9 for weaker supervision.
        leaves:
          anyOf:
          - type: integer
            maximum: 256.0
            minimum: 2.0
          - type: 'null'
          title: Leaves
          description: 'The most in a tree: 12 to 31 by default, by how much the supervision tells.'
        leaf_rows:
          anyOf:
          - type: integer
            maximum: 1000000000.0
            minimum: 1.0
          - type: 'null'
          title: Leaf Rows
          description: About the fewest rows in a leaf; 20 by default.
      additionalProperties: false
      type: object
      required:
      - name
      title: Trees
      description: Boosted trees on top of a linear score, whose penalty is `l2`. They are stopped early on held-out supervision.
    UnknownNoise:
      properties:
        kind:
          type: string
          const: unknown_noise
          title: Kind
        weight_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Weight Column
          description: A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never
            a feature.
        item_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Item Column
          description: 'Rows with the same value here are about one item, such as a patient, and are held out together in
            every check.

            It is never a feature. It applies where each row has its own label or votes.'
        column:
          type: string
          title: Column
          description: The column that holds the labels. Rows where it is empty are left out.
        classes:
          anyOf:
          - items:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
            type: array
          - type: 'null'
          title: Classes
          description: The order of the classes; with two, the second is y = +1. By default they are sorted.
        audit_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Audit Column
          description: A column with the true class of some rows, picked at random, and empty elsewhere.
        recheck_column:
          anyOf:
          - type: string
          - type: 'null'
          title: Recheck Column
          description: The same for rows that were picked in any other way, such as for looking wrong.
        estimator:
          oneOf:
          - $ref: '#/components/schemas/AutomaticNoiseEstimator'
          - $ref: '#/components/schemas/Audit'
          - $ref: '#/components/schemas/ConfidentJoint'
          - $ref: '#/components/schemas/AnchorPoints'
          title: Estimator
          description: How to estimate the transition matrix.
          default:
            name: auto
          discriminator:
            propertyName: name
            mapping:
              anchor_points: '#/components/schemas/AnchorPoints'
              audit: '#/components/schemas/Audit'
              auto: '#/components/schemas/AutomaticNoiseEstimator'
              confident_joint: '#/components/schemas/ConfidentJoint'
      additionalProperties: false
      type: object
      required:
      - kind
      - column
      title: UnknownNoise
      description: Each row has a label that may be wrong, at rates that depend on its true class alone and are not known.
      examples:
      - audit_column: checked_genre
        column: genre
        kind: unknown_noise
    Verdict:
      properties:
        level:
          type: string
          enum:
          - sound
          - unchecked
          - caution
          - unreliable
          title: Level
          description: '`sound` means that it clearly beat a constant rate on held-out supervision, and that no check found
            a fault. It does not measure accuracy; an evaluation does.'
        summary:
          type: string
          title: Summary
        findings:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Findings
          description: The worst first.
        effective_labels:
          anyOf:
          - type: integer
          - type: 'null'
          title: Effective Labels
          description: Roughly how many clean labels would give as good a model.
        bound:
          anyOf:
          - $ref: '#/components/schemas/Bound'
          - type: 'null'
      type: object
      required:
      - level
      - summary
      - findings
      - effective_labels
      - bound
      title: Verdict
    VoteTable:
      properties:
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: Leave it out if the uploaded rows are themselves one per vote. They are then merged by `key`.
        key:
          type: string
          title: Key
          description: The column that says which item a vote is for. With `dataset`, both tables have it.
        annotator:
          type: string
          title: Annotator
        label:
          type: string
          title: Label
      additionalProperties: false
      type: object
      required:
      - key
      - annotator
      - label
      title: VoteTable
      description: A table with a row for each vote.
    WordEmbedding:
      properties:
        name:
          type: string
          const: word_embedding
          title: Name
        dimensions:
          type: integer
          maximum: 512.0
          minimum: 1.0
          title: Dimensions
          description: The length of each word's vector.
          default: 16
        dropout:
          type: number
          maximum: 0.9
          minimum: 0.0
          title: Dropout
          description: The share of a text's words that each training step leaves out.
          default: 0.5
        epochs:
          type: integer
          maximum: 10000.0
          minimum: 1.0
          title: Epochs
          description: The most passes over the rows. Training stops sooner once held-out supervision no longer improves.
          default: 200
        learning_rate:
          type: number
          maximum: 1.0
          minimum: 1.0e-06
          title: Learning Rate
          default: 0.005
        batch_size:
          anyOf:
          - type: integer
            maximum: 16384.0
            minimum: 1.0
          - type: 'null'
          title: Batch Size
          description: 'The rows in a step: 16 to 64 by default, by the size of the data. A bag is never split.'
      additionalProperties: false
      type: object
      required:
      - name
      title: WordEmbedding
      description: A learnt vector for each word of one text column, pooled over the text. Training needs a worker with PyTorch.
  securitySchemes:
    key:
      type: http
      scheme: bearer
