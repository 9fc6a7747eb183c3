apiVersion: v3.1.0
kind: DataContract
id: acme.registrations
name: registrations
version: 1.0.0
status: active
schema:
  - name: registrations
    properties:
      - name: badge_id
        logicalType: string
        primaryKey: true
        logicalTypeOptions:
          pattern: "^B[0-9]+$"
      - name: email
        logicalType: string
        classification: personal
        customProperties:
          - { property: legalBasis, value: contract }
          - { property: retention, value: 24 months }
        quality:
          - { metric: nullValues, mustBeLessThan: 2, unit: percent, severity: warning }
      - name: reg_type
        logicalType: string
        required: true
        quality:
          - metric: invalidValues
            mustBe: 0
            arguments:
              validValues: [FULL, DAY, STUDENT, COMP]
      - name: amount
        logicalType: number
        required: true
        logicalTypeOptions:
          minimum: 0
        customProperties:
          - { property: basis, value: gross }
          - { property: currency, value: BRL }
          - { property: consumers, value: [billing, revenue dashboard] }
      - name: fax
        logicalType: string
        customProperties:
          - { property: consumers, value: [] }
    quality:
      - { metric: rowCount, mustBeGreaterThan: 0 }
slaProperties:
  - { property: frequency, value: 1, unit: d }
customProperties:
  - { property: owner, value: the events data team }
  - { property: noticeDays, value: 60 }
