"""The GraphQL API: types, resolvers and subscriptions over the operations in `db`."""
